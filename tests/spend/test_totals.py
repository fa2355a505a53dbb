"""The totals equal the booked actions, whatever happened to them."""

import random
from collections import Counter, defaultdict
from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from breaker.engine import clock
from breaker.engine.errors import Invalid
from breaker.jobs import retention
from breaker.store import ledger
from breaker.store.models import ActionRow, RunCost
from breaker.store.spend import details, report, values
from breaker.store.spend.periods import Period
from tests.support import concurrently
from tests.support.stored import StoredFleet

RULE = "name: money, signal: spend, per: fleet, limit: 1000000"
EVER = Period(date(2000, 1, 1), date(2100, 1, 1))
PRICES = '{"m-*": {input: 10, cached: 1, output: 100}}'


@pytest.fixture
def wait(monkeypatch):
    now = [clock.from_datetime(datetime(2026, 3, 27, 21, tzinfo=UTC))]  # clocks change that weekend
    monkeypatch.setattr(clock, "now", lambda: now[0])

    def wait(seconds):
        now[0] += seconds * clock.SECOND

    return wait


def reported(fleet, *by):
    rows = report.report([fleet.row], by, *EVER).rows
    return {group: {name: getattr(one, name) for name in report.FIGURES} for group, one in rows}


def costs(fleet, *by):
    return {group: figures["cost"] for group, figures in reported(fleet, *by).items()}


def random_call(dice):
    labels = {key: dice.choice("xyz") for key in ("team", "customer") if dice.random() < 0.5}
    return {"agent": dice.choice("abc"), "run": dice.choice(["r1", "r2", None]), "labels": labels}


def random_figures(dice):
    usage = {"model": dice.choice(["m-1", "m-2", "unheard-of"]), "input": 900, "cached": 400, "output": 70}
    return dice.choice([{}, {"cost": f"{dice.randrange(10**10) / 10**9:.9f}"}, {"usage": usage}])


def booked(zone):
    expected = {}
    for action in (row.action for row in ActionRow.objects.exclude(outcome="open")):
        day = clock.to_datetime(action.booked_at or action.at).astimezone(zone).date().isoformat()
        group = (day, action.agent, action.model or "", action.labels.get("customer", ""))
        figures = {"cost": action.cost, "estimated": action.cost * action.estimated, "actions": 1}
        figures |= {name: getattr(action, name) for name in ("tokens", "input", "cached", "output")}
        expected.setdefault(group, Counter()).update(figures)
    return expected


@pytest.mark.parametrize("seed", range(6))
def test_the_totals_equal_the_sum_of_the_booked_actions(db, wait, seed):
    dice = random.Random(seed)
    zone = ZoneInfo(dice.choice(["UTC", "Europe/Berlin", "Pacific/Kiritimati", "America/St_Johns"]))
    fleet, permits = StoredFleet(RULE, timezone=zone, prices=PRICES), []
    for _ in range(120):
        match dice.randrange(5):
            case 0 | 1:
                permits.append(
                    fleet.ask(**random_call(dice), **random_figures(dice), ttl=dice.choice([1, 9000]))
                )
            case 2 if permits:  # on time, late, or a second time
                outcome = dice.choice(["ok", "error", "cancelled"])
                fleet.post({"id": dice.choice(permits).id, "outcome": outcome, **random_figures(dice)})
            case 3:
                at = clock.rfc3339(clock.now() - dice.randrange(3 * clock.DAY))
                fleet.report(**random_call(dice), **random_figures(dice), at=at)
            case _:
                wait(dice.randrange(20_000))
    wait(400 * 86_400)
    ledger.apply(fleet.name, [])  # the last permits expire
    expected = booked(zone)
    assert RunCost.objects.exists()
    retention.forget_actions()
    assert not ActionRow.objects.exists() and not RunCost.objects.exists()

    assert len(expected) > 20
    assert reported(fleet, "day", "agent", "model", "labels.customer") == expected

    summarized = defaultdict(Counter)
    for (day, _, _, customer), figures in expected.items():
        summarized[day, customer].update(figures)
    assert reported(fleet, "day", "labels.customer") == summarized


def test_a_correction_finds_its_day_after_the_time_zone_has_changed(db, wait):
    fleet = StoredFleet(RULE)
    permit = fleet.ask(cost=2, ttl=1)
    wait(2)
    fleet.set_policy(RULE, timezone="Asia/Tokyo")
    fleet.post({"id": permit.id, "cost": "0.5"})

    assert costs(fleet, "day") == {("2026-03-27",): Decimal("0.5")}


def test_the_largest_costs_add_up_exactly(db):
    fleet = StoredFleet("name: calls, signal: actions, limit: 1000")
    fleet.report_all([{"cost": "999999999999.999999999"}] * 20)

    assert costs(fleet) == {(): Decimal("19999999999999.99999998")}


def test_values_past_the_days_limit_add_up_under_other(db, wait, monkeypatch):
    monkeypatch.setattr(values, "VALUES_A_DAY", 2)
    fleet = StoredFleet(RULE)
    fleet.report_all({"cost": 1, "labels": {"customer": name}} for name in "abcd")
    permit = fleet.ask(cost=8, ttl=1, labels={"customer": "e"})
    wait(2)
    fleet.report(cost=1, labels={"customer": "a"})
    fleet.post({"id": permit.id, "cost": 3})
    assert costs(fleet, "labels.customer") == {("a",): 2, ("b",): 1, ("(other)",): 5}

    wait(86_400)
    fleet.report(cost=1, labels={"customer": "e"})
    assert costs(fleet, "labels.customer")["e",] == 1


def test_a_report_of_too_many_rows_is_refused(db, monkeypatch):
    monkeypatch.setattr(report, "MAX_ROWS", 2)
    fleet = StoredFleet(RULE)
    fleet.report_all({"agent": name} for name in "abc")

    with pytest.raises(Invalid, match="Shorten the period"):
        costs(fleet, "agent")


def test_a_row_leads_to_the_runs_that_spent_most_on_it(db):
    fleet = StoredFleet(RULE)
    for run, customer, cost in (
        ("r1", "acme", 1),
        ("r2", "acme", "0.6"),
        ("r2", "acme", "0.6"),
        ("r1", "acme2", 9),
    ):
        fleet.report(run=run, labels={"customer": customer}, cost=cost)
    fleet.report(run="r3", cost=5)

    def runs(name, value):
        return details.costliest_runs(fleet.row, EVER, name, value, limit=2)

    assert runs("labels.customer", "acme") == [("r2", Decimal("1.2")), ("r1", 1)]
    assert runs("labels.customer", "") == [("r3", 5)]
    assert runs("agent", "bot") == [("r1", 10), ("r3", 5)]


def test_refusals_count_their_estimates_and_no_spend(db):
    fleet = StoredFleet("name: cap, signal: spend, limit: 1, effect: cap")
    fleet.ask(cost="0.9")
    assert [fleet.ask(cost=cost).reason for cost in ("0.5", 2, 3)] == ["reserved", "capped", "capped"]

    assert details.refused(fleet.row, EVER) == [("capped", "cap", 2, 5)]
    assert costs(fleet) == {}


def test_two_servers_keep_one_set_of_totals(postgres_server):
    fleet = postgres_server.fleet(RULE)
    with postgres_server.twin() as twin:
        ways = [fleet, fleet.through(twin)]

        def act(number):
            permit = (
                ways[number % 2].ask(f"a{number % 7}", cost=1, ttl=0.01 if number % 3 else 60).expect(200)
            )
            for way in ways:
                way.settle(permit, cost="0.25").expect(200)

        concurrently(act, range(60))

    total = postgres_server.admin.get("spend", fleet=fleet.name, by="month,agent", since=EVER.since).total
    assert (total["cost"], total["estimated"], total["actions"]) == ("15", "0", 60)
