"""A rule in one plain sentence."""

from breaker.engine.filters import Filter
from breaker.engine.parsing.wording import listed
from breaker.engine.rules import Rule
from breaker.engine.signals import signal_named

_SUBJECTS = {"fleet": "the whole fleet", "agent": "an agent", "action": "an action", "run": "a run"}


def describe_rule(rule: Rule) -> str:
    """For example: "Stops an agent above $5.00 of spend in 5 minutes." """
    from datetime import UTC

    signal = signal_named(rule.signal)(rule, UTC)
    subject = _SUBJECTS.get(rule.per) or f"a {rule.per.removeprefix('labels.')}"
    verb = {"trip": "Stops", "cap": "Caps", "warn": "Warns about"}[rule.effect]
    measure = f"{signal.unit.show(rule.limit)} {signal.nouns[rule.limit != 1]}"
    window = "" if rule.window.kind == "forever" else f" {rule.window.phrase}"
    clauses = [f"{verb} {subject} {'at' if rule.effect == 'cap' else 'above'} {measure}{window}"]
    if rule.match:
        clauses.append(f"where {_conditions(rule.match)}")
    if rule.unless:
        clauses.append(f"unless {_conditions(rule.unless)}")
    return f"{', '.join(clauses)}."


def _conditions(conditions: Filter) -> str:
    return listed(
        [f"the {field} is {listed(globs)}" for field, globs in conditions.patterns.items()]
        or ["the time fits"],
        "and",
    )
