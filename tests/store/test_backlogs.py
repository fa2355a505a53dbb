"""Many permits that expire together."""

import pytest

from breaker.engine.commands import StartProbe
from breaker.store import decisions, kills, ledger
from breaker.store.ledger import evidence
from breaker.store.models import ActionRow, AuditEntry, TripRow
from tests.store.test_ledger import ask
from tests.support.stored import ANA

PERMITS = 5 * ledger.EXPIRED_PER_STEP


@pytest.fixture
def fleet(stored_fleet):
    fleet = stored_fleet(f"name: budget, signal: spend, limit: {PERMITS + 10}")
    ledger.apply(fleet.name, [ask(cost=1, ttl=30) for _ in range(PERMITS)])
    return fleet


def test_a_decision_books_one_step_and_the_other_estimates_stay_counted(fleet, skip_ahead):
    skip_ahead(60)

    assert fleet.ask(cost=11).reason == "reserved"
    assert fleet.meter("budget") == (ledger.EXPIRED_PER_STEP, PERMITS - ledger.EXPIRED_PER_STEP)

    ledger.expire_due()
    assert fleet.meter("budget") == (PERMITS, 0)


def test_a_permit_behind_the_backlog_has_expired_all_the_same(fleet, skip_ahead):
    trip = decisions.pause(fleet.name, "agent:probed", ANA).trip
    decisions.decide(StartProbe(trip=trip.id, by=ANA, reason="a try", actions=1))
    fleet.ask("probed", id="late", ttl=50)
    skip_ahead(60)

    fleet.post({"id": "late"})

    assert TripRow.objects.get(id=trip.id).trip.probe.verdict == "failed"


@pytest.mark.parametrize("name", ["main", None])
def test_a_kill_neither_books_nor_lists_the_backlog(fleet, skip_ahead, name):
    fleet.ask(id="alive", ttl=600)
    skip_ahead(60)

    kills.engage(ANA, name)

    assert [one["id"] for one in AuditEntry.objects.get(kind="killed").data["in_flight"]] == ["alive"]
    assert ActionRow.objects.filter(outcome="open").count() == PERMITS + 1


@pytest.mark.parametrize("fleet_id", [1, None])
def test_finding_what_is_in_flight_seeks_past_the_backlog(db, fleet_id, django_assert_num_queries):
    with django_assert_num_queries(1) as captured:
        evidence.in_flight(fleet_id, "action:work")

    with captured.connection.cursor() as cursor:
        plan = cursor.execute(f"EXPLAIN QUERY PLAN {captured[0]['sql']}").fetchall()
    assert "action_open (fleet_id=? AND open_until>?)" in str(plan)
