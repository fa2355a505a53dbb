"""Signals that learn take a late report's `at` for its place in history."""

import pytest

from breaker.engine import clock
from tests.engine.memory import MemoryFleet


def ago(fleet, **length):
    minutes = length.get("minutes", 0) + 24 * 60 * length.get("days", 0)
    return clock.rfc3339(fleet.now - minutes * clock.MINUTE)


@pytest.mark.parametrize("order", [1, -1])
def test_late_reports_make_the_busiest_earlier_window(order):
    fleet = MemoryFleet("name: s, signal: surge, limit: 2, window: 1h")
    for minutes in (600, 300, 290, 280, 0)[::order]:
        fleet.report(at=ago(fleet, days=2, minutes=minutes))
    assert [fleet.verdict() for _ in range(7)] == ["allowed"] * 6 + ["open"]


def test_late_spend_is_no_surge_now():
    fleet = MemoryFleet("name: s, signal: surge, of: spend, limit: 2, window: 1h")
    fleet.act(cost=1)
    fleet.wait(days=3)
    assert not fleet.report(cost=10, at=ago(fleet, days=1)).stops
    assert fleet.verdict(cost=20) == "allowed"
    assert fleet.verdict(cost=21) == "open"


def test_the_first_day_begins_with_the_earliest_action():
    fleet = MemoryFleet("name: n, signal: new_targets, limit: 0, window: 1h")
    fleet.report(target="a")
    fleet.report(target="b", at=ago(fleet, days=3))
    assert [fleet.verdict(target=target) for target in "abc"] == ["allowed", "allowed", "open"]
