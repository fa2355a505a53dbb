"""What a fleet's agents have really been doing, and which of its rules watch that."""

from collections.abc import Iterator
from typing import get_args

from msgspec.structs import replace

from breaker.engine import clock
from breaker.engine.policy.model import Policy
from breaker.engine.rules.filters import Filter
from breaker.engine.rules.rule import Rule
from breaker.engine.signals import signal_named
from breaker.engine.signals.base import Family
from breaker.engine.state.actions import Action
from breaker.store import codec
from breaker.store.models import ActionRow, Fleet, SubjectRow

DAYS = 7
MOST_SUBJECTS = 150  # of each kind
ACTIONS_EACH = 3
FAMILIES: tuple[Family, ...] = get_args(Family)


def sample(fleet: Fleet, policy: Policy) -> list[Action]:
    """The last few of each kind of action and of each agent, so that a rare one is not lost in a flood.

    They are graded by today's policy.
    """
    numbers: set[int] = set()
    for kind in ("action", "agent"):
        seen = SubjectRow.objects.filter(fleet=fleet, kind=kind, seen_at__gte=clock.now() - DAYS * clock.DAY)
        for row in seen.order_by("-seen_at")[:MOST_SUBJECTS]:
            numbers.update(row.subject.recent[-ACTIONS_EACH:])
    texts = ActionRow.objects.filter(fleet=fleet, number__in=numbers).values_list("data", flat=True)
    actions = (action for action in map(codec.ACTION.load, texts) if action.kind != "anomaly")
    return [replace(action, grade=policy.grade(action)) for action in actions]


class Watchers:
    """A policy's rules that can stop something at any hour."""

    def __init__(self, policy: Policy) -> None:
        rules = (rule for rule in policy.rules if rule.effect != "warn" and not _is_part_time(rule))
        self._signals = [signal_named(rule.signal)(_for_any_anomaly(rule), policy.timezone) for rule in rules]

    def rules(self, action: Action) -> Iterator[Rule]:
        subjects = action.subjects()
        return (one.rule for one in self._signals if one.per in subjects and one.covers(action))

    def missing_families(self, action: Action) -> list[Family]:
        watching = {signal_named(rule.signal).family for rule in self.rules(action) if _can_see(rule, action)}
        return [family for family in FAMILIES if family not in watching]


def _can_see(rule: Rule, action: Action) -> bool:
    return rule.signal != "reentries" or action.kind == "handoff"


def _is_part_time(rule: Rule) -> bool:
    return any(one.hours or one.days for one in (rule.match, rule.unless) if one)


def _for_any_anomaly(rule: Rule) -> Rule:
    """A rule on anomalies of one name watches an action although the action itself has no such name."""
    if rule.match is None or "anomaly" not in rule.match.patterns:
        return rule
    patterns = {field: globs for field, globs in rule.match.patterns.items() if field != "anomaly"}
    return replace(rule, match=Filter(patterns=patterns))
