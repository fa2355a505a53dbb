"""A backtest of the policy in force says what really happened, and a draft's changes count."""

from collections import Counter
from decimal import Decimal
from random import Random

import pytest

from breaker.engine import clock
from breaker.engine.answers import Permit
from breaker.store.models import TripRow
from breaker.tuning import history, records, worker
from breaker.tuning.backtest import try_draft
from breaker.tuning.history import History
from tests.support import policy
from tests.support.stored import StoredFleet

BUDGET = "name: budget, signal: spend, limit: 3"
MILLION = {"model": "mine", "input": 10**6}

pytestmark = pytest.mark.django_db


def replayed(fleet, *rules, **top):
    """As a backtest does, but in this process."""
    *_, found = worker.work(worker.Order(policy(*rules, **top), measure=False), History(fleet.row, 0))
    return found.summary


def act(fleet, report=None, **ask):
    if isinstance(permit := fleet.ask(**ask), Permit):
        fleet.post({"id": permit.id, **(report or {})})


@pytest.mark.parametrize(
    "rule", [BUDGET, "name: steps, signal: actions, limit: 3", f"{BUDGET}, window: action"]
)
def test_the_policy_that_tripped_at_an_ask_trips_again(rule):
    fleet = StoredFleet(rule)
    for cost in (1, 1, 1, 4):
        act(fleet, cost=cost)

    summary = try_draft(fleet.row, policy(rule)).summary

    assert (TripRow.objects.count(), summary.trips, summary.refused_asks) == (1, 1, 1)
    assert (summary.total.cost, summary.saved.cost) == (3, 0)
    assert replayed(fleet, rule.replace("3", "7")).trips == 0


def test_an_ask_that_tripped_two_breakers_is_replayed_once():
    fleet = StoredFleet(BUDGET, "name: all, signal: spend, per: fleet, limit: 3")
    fleet.ask(cost=4)

    summary = replayed(fleet, BUDGET.replace("3", "5"))

    assert (TripRow.objects.count(), summary.refused_asks, summary.trips) == (2, 1, 0)


def test_a_held_ask_is_replayed():
    fleet = StoredFleet(f"{BUDGET}, window: action, effect: hold")
    assert fleet.ask(cost=4).reason == "held"

    assert replayed(fleet, f"{BUDGET}, window: action, effect: hold").rules["budget"].held == 1
    assert replayed(fleet, BUDGET).trips == 1


def test_a_drafts_hold_is_counted_and_taken_as_approved():
    fleet = StoredFleet("name: budget, signal: spend, limit: 1000")
    for _ in range(105):  # more than may wait at once
        act(fleet, cost=1)
    wires = "name: wires, signal: actions, limit: 0, effect: hold, approvals: 2"

    summary = replayed(fleet, wires, "name: budget, signal: spend, limit: 103")

    assert (summary.rules["wires"].held, summary.rules["wires"].capped) == (103, 0)
    assert (summary.trips, summary.saved.actions) == (1, 2)


def test_an_action_asks_with_its_estimate_and_is_booked_at_its_cost():
    fleet = StoredFleet(f"{BUDGET}, effect: cap")
    act(fleet, {"cost": 5}, cost=1)
    act(fleet, cost=1)

    summary = replayed(fleet, f"{BUDGET}, effect: cap")

    assert (summary.total.cost, summary.saved.actions) == (5, 0)
    assert records.capped_asks(fleet.row, clock.now() - clock.DAY) == 1


def test_a_drafts_prices_count_but_not_for_a_cost_that_the_agent_gave():
    fleet = StoredFleet(BUDGET, prices="{mine: {input: 0.25, output: 0}}", default_cost="0.01")
    act(fleet, {"usage": MILLION}, kind="model")
    fleet.report(kind="model", usage=MILLION, cost="0.5")
    fleet.ask(kind="model")  # never reported, so at the default cost
    act(fleet, {"outcome": "cancelled"}, kind="model", usage=MILLION)

    summary = replayed(
        fleet, BUDGET.replace("3", "9"), prices="{mine: {input: 2, output: 0}}", default_cost=4
    )

    assert summary.total.cost == Decimal("6.5")


def test_a_budget_begins_with_what_its_window_held_before_the_week():
    rules = f"{BUDGET}, window: 20d", "name: steps, signal: actions, limit: 2"
    fleet = StoredFleet(rules[0])
    fleet.report_all([{"cost": 1, "at": clock.rfc3339(clock.now() - days * clock.DAY)} for days in (9, 9, 8)])
    fleet.ask(cost=1)

    summary = try_draft(fleet.row, policy(*rules)).summary

    assert (list(summary.rules), summary.trips, summary.total.actions) == (["budget"], 1, 0)


@pytest.mark.parametrize("seed", range(5))
def test_any_traffic_trips_in_a_backtest_as_it_did_live(monkeypatch, seed):
    monkeypatch.setattr(history, "PAGE", 2)
    rules = (
        "name: money, signal: spend, per: run, limit: 6",
        "name: tokens, signal: tokens, per: run, limit: 2500000",
        "name: steps, signal: actions, per: run, limit: 4",
        "name: retries, signal: retry_streak, per: run, limit: 1",
    )
    top = {"prices": "{mine: {input: 1, output: 0}}", "default_cost": 2}
    fleet, dice = StoredFleet(*rules, **top), Random(seed)
    figures = [{}, {"cost": 0}, {"cost": 3}, {"usage": MILLION}, {"tokens": 0}, {"tokens": 10**6}]
    for _ in range(60):
        call = {"run": f"r{dice.randrange(12)}", "kind": dice.choice(["tool", "model"])}
        ending = {"outcome": dice.choice(["ok", "ok", "error", "cancelled"]), **dice.choice(figures)}
        if dice.random() < 0.2:
            fleet.report(**call, **ending)
        else:
            act(fleet, ending, **call, **dice.choice(figures))

    found = replayed(fleet, *rules, **top).first_trips

    real = Counter(TripRow.objects.values_list("subject", "rule"))
    assert Counter((trip.subject, trip.rule) for trip in found) == real != {}
