"""Traffic that takes one rule above its limit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal

from breaker.engine import clock, quantities
from breaker.engine.policy.model import Policy
from breaker.engine.rules.rule import Rule
from breaker.engine.signals import Budget, Signal, signal_named
from breaker.engine.state.windows import Calendar, Sliding
from breaker.jobs.drills.examples import Fields, example, example_error

BATCH = 100  # reports a request, so that real agents never wait long behind a drill
MOST_ACTIONS = 12_000
SLOWEST_REPORTS_A_SECOND = 100
SHORTEST_WINDOW = 10 * clock.SECOND  # for what takes several requests
HIGHEST_LOOP_SCORE = 14  # that a repeated call is sure to pass, whatever it is named
LOOP_STEPS = 24


class CannotTrigger(Exception):
    """Says why a drill cannot make this rule fire."""


@dataclass(frozen=True)
class Traffic:
    """After `reports`, the rule must refuse `ask`."""

    rule: Rule
    harmless_ask: Fields
    reports: list[Fields] = field(default_factory=list)
    figures: Fields = field(default_factory=dict)
    helper_rule: str = ""
    valid_until: clock.Instant = clock.NEVER  # then the rule's day, month or hours may begin or end

    @property
    def ask(self) -> Fields:
        return self.harmless_ask | self.figures


def traffic_for(policy: Policy, rule: Rule) -> Traffic:
    if policy.mode == "observe":
        raise CannotTrigger("The policy's mode is observe, so it only warns.")
    if rule.effect == "warn":
        raise CannotTrigger("It only warns.")
    signal = signal_named(rule.signal)(rule, policy.timezone)
    valid_until = _next_change(signal, clock.now())
    fields = example(policy, signal)
    if fields is None:
        raise CannotTrigger("No action that the drill can make up matches it at this time.")
    recipe = _budget if isinstance(signal, Budget) else _RECIPES.get(rule.signal)
    if recipe is None:
        raise CannotTrigger("It needs days of history.")
    plain = Traffic(rule, {name: value for name, value in fields.items() if name != "anomaly"})
    found = recipe(policy, signal, plain)
    if error := example_error(signal):
        found = replace(found, reports=[report | {"error": error} for report in found.reports])
    needed = max(SHORTEST_WINDOW, len(found.reports) * clock.SECOND // SLOWEST_REPORTS_A_SECOND)
    is_brief = isinstance(rule.window, Sliding) and rule.window.length < needed
    if is_brief and len(found.reports) > (BATCH if rule.effect == "trip" else 0):
        raise CannotTrigger("Its window is too short to fill reliably.")
    return replace(found, valid_until=valid_until)


def _next_change(signal: Signal, now: clock.Instant) -> clock.Instant:
    period_ends = signal.window.forgets(now) if isinstance(signal.window, Calendar) else clock.NEVER
    return min([period_ends, *signal.turns(now)])


def _budget(policy: Policy, signal: Signal, plain: Traffic) -> Traffic:
    amount = quantities.text(_at_most(signal.rule.limit + 1, quantities.LARGEST))
    kind, _, name = signal.name.partition(".")
    figures: Fields = {"amounts": {name: amount}} if name else {"cost" if kind == "spend" else kind: amount}
    return replace(plain, figures=figures)


def _actions(policy: Policy, signal: Signal, plain: Traffic) -> Traffic:
    if signal.window.kind != "action":
        return _repeated(plain, _count(signal))
    _at_most(signal.rule.limit + 1, 1)
    return plain


def _errors(policy: Policy, signal: Signal, plain: Traffic) -> Traffic:
    return _repeated(plain, _count(signal), outcome=min(signal.rule.outcomes))


def _error_rate(policy: Policy, signal: Signal, plain: Traffic) -> Traffic:
    _at_most(signal.rule.limit, Decimal("0.999999999"))
    return _repeated(plain, max(signal.rule.min_actions, 1), outcome=min(signal.rule.outcomes))


def _retries(policy: Policy, signal: Signal, plain: Traffic) -> Traffic:
    again = {"args": "again", "attempt": 2}
    return replace(_repeated(plain, _count(signal), error="drill", **again), figures=again)


def _failure_streak(policy: Policy, signal: Signal, plain: Traffic) -> Traffic:
    failure = {"args": "again", "error": "drill"}
    if plain.ask["run"] is None:
        return _repeated(plain, _count(signal), **failure)
    return replace(
        plain, reports=[one | failure for one in _different(policy, signal, "run", _count(signal))]
    )


def _anomalies(policy: Policy, signal: Signal, plain: Traffic) -> Traffic:
    if signal.rule.effect == "cap" and signal.rule.match:
        raise CannotTrigger("It caps by a filter that anomalies and asks may not share.")
    return replace(plain, reports=[example(policy, signal) or {}] * _within_reach(_count(signal)))


def _repeats(policy: Policy, signal: Signal, plain: Traffic) -> Traffic:
    _at_most(signal.rule.limit, HIGHEST_LOOP_SCORE - 1)
    return _repeated(plain, LOOP_STEPS, args="again", result="the same")


def _reentries(policy: Policy, signal: Signal, plain: Traffic) -> Traffic:
    return _repeated(plain, _count(signal) + 1)


def _duration(policy: Policy, signal: Signal, plain: Traffic) -> Traffic:
    if not plain.ask["run"]:
        raise CannotTrigger("It matches no action that has a run.")
    ago = math.ceil(_at_most(signal.rule.limit, 365 * 86_400)) * clock.SECOND + clock.HOUR
    return _repeated(plain, 1, at=clock.rfc3339(clock.now() - ago))


def _context(policy: Policy, signal: Signal, plain: Traffic) -> Traffic:
    _at_most(signal.rule.limit, Decimal("0.999999999"))
    return replace(plain, figures={"context": 1})


def _targets(policy: Policy, signal: Signal, plain: Traffic) -> Traffic:
    *reports, ask = _different(policy, signal, "target", _count(signal) + 1)
    return replace(plain, reports=reports, harmless_ask=ask)


def _new_targets(policy: Policy, signal: Signal, plain: Traffic) -> Traffic:
    found = _targets(policy, signal, plain)
    first_day = plain.ask | {"at": clock.rfc3339(clock.now() - 7 * clock.DAY)}  # the same weekday and hour
    return replace(found, reports=[first_day, *found.reports])


def _tripped_runs(policy: Policy, signal: Signal, plain: Traffic) -> Traffic:
    if signal.rule.effect == "cap":
        raise CannotTrigger("A cap on tripped runs cannot be told apart from the trips themselves.")
    if signal.rule.share:
        _at_most(signal.rule.limit, Decimal("0.999999999"))
    count = signal.rule.min_actions if signal.rule.share else _count(signal)
    *reports, ask = _different(policy, signal, "run", count + 1)
    helper = "{name: trips-every-run-in-a-drill, signal: actions, per: run, limit: 0}"
    return replace(plain, reports=reports, harmless_ask=ask, helper_rule=helper)


def _different(policy: Policy, signal: Signal, field: str, count: int) -> list[Fields]:
    made = (example(policy, signal, f"drill-{number}") for number in range(_within_reach(count)))
    by_value = {fields[field]: fields for fields in made if fields}
    if len(by_value) < count or signal.per == field:
        raise CannotTrigger(f"The drill cannot make up enough different {field}s that it counts.")
    return list(by_value.values())


def _repeated(plain: Traffic, count: int, **more: object) -> Traffic:
    return replace(plain, reports=[plain.harmless_ask | more] * _within_reach(count))


def _count(signal: Signal) -> int:
    return math.floor(signal.rule.limit) + 1


def _within_reach(count: int) -> int:
    if count > MOST_ACTIONS:
        raise CannotTrigger(f"It would take more than {MOST_ACTIONS:,} actions.")
    return count


def _at_most(needed: Decimal, most: Decimal | int) -> Decimal:
    if needed > most:
        raise CannotTrigger("Its limit is beyond what a drill can reach.")
    return needed


_RECIPES: dict[str, Callable[[Policy, Signal, Traffic], Traffic]] = {
    "actions": _actions,
    "errors": _errors,
    "error_rate": _error_rate,
    "retries": _retries,
    "retry_streak": _retries,
    "failure_streak": _failure_streak,
    "anomalies": _anomalies,
    "repeats": _repeats,
    "reentries": _reentries,
    "duration": _duration,
    "context": _context,
    "targets": _targets,
    "new_targets": _new_targets,
    "tripped_runs": _tripped_runs,
}
