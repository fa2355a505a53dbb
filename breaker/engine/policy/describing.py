"""A rule in one plain sentence."""

import re
from datetime import UTC

from breaker.engine.policy.file.units import DAYS
from breaker.engine.quantities import Unit
from breaker.engine.rules.filters import Filter
from breaker.engine.rules.rule import Rule
from breaker.engine.signals import Budget, Signal, signal_named
from breaker.engine.signals.repeats.findings import WEIGHTS, Finding
from breaker.engine.signals.repeats.novelty import FEWEST_OLD
from breaker.engine.state.actions import FAILURES
from breaker.engine.wording import listed

_SUBJECTS = {"fleet": "the fleet", "agent": "an agent", "action": "an action"}
_OPENINGS = {
    "trip": "Stop {subject} when it {verb} more than",
    "cap": "Cap {subject} at",
    "hold": "Hold the action that takes {subject} above",
    "warn": "Warn when {subject} {verb} more than",
}
_AT_ZERO = {"trip": "Stop {} at", "cap": "Refuse {}", "hold": "Hold {} at", "warn": "Warn about {} at"}
_ON_A_CONDITION = {"trip": "Stop {} when", "cap": "Refuse {} while", "warn": "Warn about {} when"}
_ONE_ACTION = {"cap": "Refuse any action with more than", "hold": "Hold any action with more than"}
# What a subject does to reach a limit. With any other signal, it "has" so many.
_VERBS = {
    "spend": "spends",
    "tokens": "uses",
    "context": "uses",
    "targets": "reaches",
    "new_targets": "reaches",
    "surge": "reaches",
}
_KINDS: dict[tuple[str, ...], str] = {
    ("tool",): "tool call",
    ("model",): "model call",
    ("handoff",): "hand-off",
}
_ACTION = re.compile(r"(?<!an )(?<!one )\baction(?=s?\b)")
_DAY_GROUPS = {frozenset(range(5)): "a weekday", frozenset({5, 6}): "the weekend"}


def describe_rule(rule: Rule) -> str:
    """Such as: Stop the fleet when it spends more than $200 in a day."""
    signal = signal_named(rule.signal)(rule, UTC)
    clauses = [_limit(rule, signal)]
    if "min_actions" in signal.options and signal.unit is Unit.SHARE and rule.min_actions > 1:
        clauses.append(f"once there are {rule.min_actions:,} {'runs' if rule.share else 'actions'}")
    match = rule.match
    if match and (noun := _KINDS.get(match.patterns.get("kind", ()))) and _ACTION.search(clauses[0]):
        clauses = [_ACTION.sub(noun, clause) for clause in clauses]
        match = match.without("kind")
    if rule.parallel == "once":
        clauses.append("counting parallel failures once")
    if rule.outcomes != FAILURES:
        clauses.append(f"counting {listed(sorted(rule.outcomes), 'and')} as failed")
    if match and (conditions := _conditions(match)):
        clauses.append(f"where {conditions}")
    if rule.unless:
        clauses.append(f"unless {_conditions(rule.unless)}")
    sentence = ", ".join(clauses)
    if rule.effect == "hold":
        sentence += (
            ", until a person approves" if rule.approvals == 1 else f", until {rule.approvals} people approve"
        )
    if rule.required and isinstance(signal, Budget):
        sentence += f"; every such ask must state {signal.field}"
    if rule.approvals > 1 and rule.effect == "trip":
        sentence += f"; resuming takes {rule.approvals} people"
    return f"{sentence}."


def _limit(rule: Rule, signal: Signal) -> str:
    label = rule.per.removeprefix("labels.")
    subject = _SUBJECTS.get(rule.per) or (f"a {label}" if label == rule.per else f"any one {label}")
    if rule.effect == "hold" and rule.limit == 0 and rule.signal == "actions" and rule.per == "agent":
        return "Hold each action"
    if rule.limit == 0 and signal.unit is Unit.COUNT:
        return f"{_AT_ZERO[rule.effect].format(subject)} any {signal.nouns[0]}"
    measure = f"{signal.unit.show(rule.limit).removesuffix('.00')} {signal.nouns[rule.limit != 1]}"
    if rule.window.kind == "action" and rule.effect in _ONE_ACTION:
        return f"{_ONE_ACTION[rule.effect]} {measure}"
    opening = _OPENINGS[rule.effect].format(subject=subject, verb=_VERBS.get(rule.signal, "has"))
    if " spends " in opening:
        measure = measure.removesuffix(" of spend")
    period = f"in a {rule.window.kind}" if rule.window.kind in ("day", "month") else rule.window.phrase
    window = "" if rule.window.kind == "forever" else f" {period}"
    of = f" of {rule.of}" if "of" in signal.options else ""
    if condition := _as_condition(rule, signal.unit.show(rule.limit), window):
        return f"{_ON_A_CONDITION[rule.effect].format(subject)} {condition}"
    return f"{opening} {measure}{of}{window}"


def _as_condition(rule: Rule, limit: str, window: str) -> str:
    """For the signals that do not read as "it has more than so many". Empty for the rest."""
    if rule.signal == "error_rate":
        return f"more than {limit} of its actions fail{window}"
    if rule.signal == "tripped_runs" and rule.share:
        return f"more than {limit} of its runs are stopped{window}"
    if rule.signal == "repeats":
        points = "point" if rule.limit == 1 else "points"
        return f"it keeps repeating itself (over {limit} {points}{window}{_loop_example(rule)})"
    return ""


def _loop_example(rule: Rule) -> str:
    """Points mean nothing to a reader, so this names the simplest loop that goes over the limit."""
    first, further = WEIGHTS[Finding.NEW_FAILURE], WEIGHTS[Finding.SAME_FAILURE]
    failures = 2 + int((float(rule.limit) - first) // further)
    # In a longer row, each failure weighs more.
    return f", such as {failures} identical failures in a row" if 1 < failures <= FEWEST_OLD else ""


def _conditions(conditions: Filter) -> str:
    parts = [_field(field.removeprefix("labels."), globs) for field, globs in conditions.patterns.items()]
    if conditions.hours:
        spans = (f"{_clock(start)} to {_clock(end)}" for start, end in conditions.hours)
        parts.append(f"the time is {listed(spans)}")
    if conditions.days:
        days = _DAY_GROUPS.get(conditions.days) or listed(
            DAYS[day].title() for day in sorted(conditions.days)
        )
        parts.append(f"it is {days}")
    return " and ".join(parts)


def _field(name: str, globs: tuple[str, ...]) -> str:
    return f"the action names its {name}" if "*" in globs else f"the {name} is {listed(globs)}"


def _clock(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"
