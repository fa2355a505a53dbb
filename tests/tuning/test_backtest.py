from decimal import Decimal

import pytest

from breaker.engine import clock
from breaker.engine.errors import Unavailable
from breaker.engine.parsing import parse_policy
from breaker.store.models import AuditEntry, TripRow
from breaker.tuning import backtest, history
from breaker.tuning.spreads import Spread
from breaker.tuning.suggestions import suggest
from tests.support import policy
from tests.support.stored import StoredFleet

LOOSE = "name: budget, signal: spend, limit: 1000"


def test_a_draft_is_judged_on_the_last_week_and_changes_nothing(db):
    fleet = StoredFleet(LOOSE)
    fleet.report_all([{"cost": 50, "at": clock.rfc3339(clock.now() - 8 * clock.DAY)}] + [{"cost": 1}] * 10)
    entries = AuditEntry.objects.count()

    found = backtest.backtest(fleet.row, policy("name: tight, signal: spend, limit: 3"))

    assert [(trip.rule, trip.saved.cost) for trip in found.summary.first_trips] == [("tight", 6)]
    assert found.is_complete
    assert (TripRow.objects.count(), AuditEntry.objects.count()) == (0, entries)


def test_a_long_week_is_cut_to_its_latest_actions_and_says_so(db, monkeypatch):
    monkeypatch.setattr(backtest, "MOST_ACTIONS", 3)
    fleet = StoredFleet(LOOSE)
    fleet.report_all([{"cost": n} for n in range(10)])

    found = backtest.backtest(fleet.row, policy(LOOSE))

    assert (found.summary.total.cost, found.is_complete) == (7 + 8 + 9, False)


def test_a_replay_that_takes_too_long_is_ended(db, monkeypatch):
    monkeypatch.setattr(backtest, "TIMEOUT_SECONDS", 0)
    with pytest.raises(Unavailable, match="breaker replay --fleet main"):
        backtest.measure(StoredFleet(LOOSE).row)


def test_history_is_read_whole_across_pages(db, monkeypatch):
    monkeypatch.setattr(history, "PAGE", 3)
    fleet = StoredFleet(LOOSE)
    fleet.report_all([{"cost": n} for n in range(10)])

    assert [action.cost for action in history.since(fleet.row, 0)] == list(range(10))


def test_readings_go_past_the_limit_and_take_each_runs_peak(db):
    fleet = StoredFleet(
        "name: steps, signal: actions, per: run, limit: 2",
        "name: one, signal: spend, limit: 50, window: action",
    )
    fleet.report_all([{"run": f"r{size}", "cost": size} for size in (1, 2, 9) for _ in range(size)])

    spreads = backtest.measure(fleet.row).spreads

    assert spreads.rules["steps"] == spreads.runs["steps"] == Spread(3, 2, 9, 9)
    assert spreads.rules["one"] == Spread(12, 9, 9, 9)
    assert spreads.runs["cost"] == Spread(3, 4, 81, 81)


def test_percentiles_are_by_nearest_rank():
    assert Spread.of(range(200, 0, -1)) == Spread(200, 100, 198, 200)


@pytest.mark.parametrize(
    ("rule", "count", "p99", "suggested"),
    [
        ("signal: actions, per: run, limit: 500", 100, "83", "130"),
        ("signal: actions, per: run, limit: 500", 100, "3", "5"),
        ("signal: spend, limit: 5, window: 5m", 100, "0.0123", "0.019"),
        ("signal: actions, per: run, limit: 500", 99, "83", None),
        ("signal: actions, per: run, limit: 120", 100, "83", None),
        ("signal: actions, per: run, limit: 0", 100, "83", None),
        ("signal: errors, limit: 5, window: 5m", 100, "0", None),
        ("signal: error_rate, limit: 50%, window: 5m", 100, "0.7", None),
        ("signal: spend, limit: 200, window: day", 100, "3", None),
        ("signal: repeats, per: run, limit: 4", 100, "1", None),
    ],
)
def test_a_limit_is_suggested_only_on_enough_evidence(rule, count, p99, suggested):
    [parsed] = parse_policy(policy(f"name: one, {rule}")).rules
    spread = Spread(count, Decimal(0), Decimal(p99), Decimal(p99))

    assert suggest(parsed, spread, clock.DAY) == (suggested and Decimal(suggested))
