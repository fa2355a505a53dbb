import math
import sys
from decimal import Decimal
from random import Random

import pytest

from breaker.engine import clock
from breaker.engine.errors import Unavailable
from breaker.store.models import AuditEntry, TripRow
from breaker.tuning import backtest, history, scratch, worker
from breaker.tuning.background import Progress
from breaker.tuning.history import History
from breaker.tuning.lines import from_stored
from breaker.tuning.spreads import Histogram, Spread
from tests.support import eventually, policy
from tests.support.stored import StoredFleet

LOOSE = "name: budget, signal: spend, limit: 1000"
TIGHT = policy("name: tight, signal: spend, limit: 3")
STEPS = "name: steps, signal: actions, per: run, limit: 2"


@pytest.fixture
def busy_fleet(transactional_db, monkeypatch):
    """Its ten actions, which cost 0 to 9, are too many to replay within a request."""
    monkeypatch.setattr(backtest, "MOST_AT_ONCE", 9)
    monkeypatch.setattr(history, "PAGE", 3)
    fleet = StoredFleet(LOOSE)
    fleet.report_all([{"cost": n} for n in range(10)])
    return fleet


def findings(ask):
    return eventually(lambda: not isinstance(answer := ask(), Progress) and answer)


def test_a_draft_is_judged_on_the_last_week_and_changes_nothing(db):
    fleet = StoredFleet(LOOSE)
    fleet.report_all([{"cost": 50, "at": clock.rfc3339(clock.now() - 8 * clock.DAY)}] + [{"cost": 1}] * 10)
    entries = AuditEntry.objects.count()

    found = backtest.try_draft(fleet.row, policy("name: tight, signal: spend, limit: 3, window: 1h"))

    assert [(trip.rule, trip.saved.cost) for trip in found.summary.first_trips] == [("tight", 6)]
    assert found.is_complete
    assert (TripRow.objects.count(), AuditEntry.objects.count()) == (0, entries)


def test_a_busy_week_is_replayed_whole_and_each_draft_gets_its_own_answer(busy_fleet):
    assert backtest.try_draft(busy_fleet.row, TIGHT) == Progress()

    tight = findings(lambda: backtest.try_draft(busy_fleet.row, TIGHT))
    loose = findings(lambda: backtest.try_draft(busy_fleet.row, policy(LOOSE)))

    assert (tight.summary.total.cost, tight.is_complete) == (45, True)
    assert (tight.summary.trips, loose.summary.trips) == (1, 0)


def test_a_week_past_the_limit_is_cut_to_its_latest_actions_and_says_so(busy_fleet, monkeypatch):
    monkeypatch.setattr(backtest, "MOST_ACTIONS", 4)

    found = findings(lambda: backtest.measure(busy_fleet.row))

    assert (found.summary.total.cost, found.is_complete) == (6 + 7 + 8 + 9, False)


def test_a_kept_result_has_the_time_of_its_replay(busy_fleet):
    before = clock.now()
    first = findings(lambda: backtest.try_draft(busy_fleet.row, TIGHT))
    between = clock.now()

    assert before < first.at == backtest.try_draft(busy_fleet.row, TIGHT).at < between


def test_readings_follow_new_prices(busy_fleet):
    busy_fleet.report(usage={"model": "mine", "input": 10**6})
    peaks = []
    for price in (1, 2):
        busy_fleet.set_policy(LOOSE, prices=f"{{mine: {{input: {price}, output: 0}}}}")
        peaks.append(findings(lambda: backtest.measure(busy_fleet.row)).summary.total.cost)

    assert peaks == [46, 47]


def test_readings_outlast_a_new_limit_but_not_a_new_window(busy_fleet):
    first = findings(lambda: backtest.measure(busy_fleet.row))

    busy_fleet.set_policy("name: budget, signal: spend, limit: 7")
    assert backtest.measure(busy_fleet.row) == first
    busy_fleet.set_policy("name: budget, signal: spend, limit: 7, window: action")
    assert findings(lambda: backtest.measure(busy_fleet.row)).spreads.rules["budget"].maximum == 9


def test_a_count_of_tripped_runs_is_read_again_under_a_new_limit_on_runs(busy_fleet):
    busy_fleet.report_all([{"run": "long"}] * 3)
    peaks = []
    for steps in (STEPS, STEPS.replace("2", "3")):
        busy_fleet.set_policy(steps, "name: escapes, signal: tripped_runs, limit: 3")
        peaks.append(findings(lambda: backtest.measure(busy_fleet.row)).spreads.rules["escapes"].maximum)

    assert peaks == [1, 0]


def test_a_replay_that_takes_too_long_is_ended(db, monkeypatch, tmp_path):
    (tmp_path / "python").write_text("#!/bin/sh\nexec sleep 600\n")
    (tmp_path / "python").chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    monkeypatch.setattr(backtest, "TIMEOUT_SECONDS", 0)
    fleet = StoredFleet(LOOSE)
    fleet.report_all([{"args": "x" * 200}] * 500)  # more than a pipe holds

    with pytest.raises(Unavailable, match="breaker replay --fleet"):
        backtest.measure(fleet.row)


@pytest.mark.parametrize(("most", "is_complete"), [(None, True), (10, True), (9, False)])
def test_history_ends_where_it_stood_when_it_was_opened(busy_fleet, most, is_complete):
    past = History(busy_fleet.row, 0, most)
    busy_fleet.report(cost=99)

    assert [line.report.figures.cost for line in from_stored(past)] == list(range(10))[-(most or 0) :]
    assert past.is_complete == is_complete


@pytest.mark.parametrize("rows_in_memory", [0, 100])
def test_readings_go_past_the_limit_and_take_each_runs_peak(db, monkeypatch, rows_in_memory):
    monkeypatch.setattr(scratch, "ROWS_IN_MEMORY", rows_in_memory)
    rules = STEPS, "name: one, signal: spend, limit: 50, window: action"
    fleet = StoredFleet(*rules)
    fleet.report_all([{"run": f"r{size}", "cost": size} for size in (1, 2, 9) for _ in range(size)])
    [page] = History(fleet.row, 0).pages()

    *_, found = worker.work(worker.Order(policy(*rules), measure=True), page)

    assert found.spreads.rules["steps"] == found.spreads.runs["steps"] == Spread(3, 2, 9, 9)
    assert found.spreads.rules["one"] == Spread(12, 9, 9, 9)
    assert found.spreads.runs["cost"] == Spread(3, 4, 81, 81)


def spread_of(values):
    histogram = Histogram()
    for value in values:
        histogram.add(value)
    return histogram.spread()


def test_percentiles_are_by_nearest_rank():
    assert spread_of(range(200, 0, -1)) == Spread(200, 100, 198, 200)


def test_a_percentile_of_finer_values_occurred_and_is_at_most_one_percent_high():
    dice = Random(1)
    values = [Decimal(f"{dice.lognormvariate(0, 3):.9f}") for _ in range(20_000)]

    spread, ordered = spread_of(values), sorted(values)

    assert spread.maximum == ordered[-1]
    for found, share in ((spread.p50, 0.5), (spread.p99, 0.99)):
        exact = ordered[math.ceil(len(values) * share) - 1]
        assert found in values and exact <= found <= exact * Decimal("1.01")
