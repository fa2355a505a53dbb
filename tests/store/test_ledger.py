import json

import msgspec
import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from breaker.engine.answers import Permit
from breaker.engine.commands import Actor
from breaker.engine.decisions import asks
from breaker.engine.errors import Conflict, NotFound, Unavailable
from breaker.engine.parsing import parse_ask, parse_reports
from breaker.engine.state.totals import Totals
from breaker.store import codec, decisions, ledger
from breaker.store.ledger import evidence
from breaker.store.models import ActionRow, AuditEntry, TripRow

BUDGET = "name: budget, signal: spend, limit: 10"


def ask(**fields):
    return parse_ask(json.dumps({"agent": "bot", "action": "work", **fields}).encode())


def test_a_command_that_fails_spoils_no_other_in_its_batch(stored_fleet, monkeypatch):
    fleet = stored_fleet(BUDGET)
    admit = asks.breakers.admit
    monkeypatch.setattr(
        asks.breakers, "admit", lambda draft, step: 1 / 0 if step.action.id == "bug" else admit(draft, step)
    )

    batch = [ask(id="a", cost=1), ask(id="a", cost=2), ask(id="bug", cost=4), ask(id="b", cost=3)]
    answers = ledger.apply(fleet.name, batch)

    assert [type(answer) for answer in answers] == [Permit, Conflict, Unavailable, Permit]
    assert fleet.meter("budget") == (0, 4)


def test_what_was_rolled_back_is_not_remembered(stored_fleet):
    fleet = stored_fleet(BUDGET)
    with transaction.atomic():
        fleet.ask(cost=10)
        transaction.set_rollback(True)

    assert isinstance(fleet.ask(cost=10), Permit)


def test_time_never_goes_back(stored_fleet, skip_ahead):
    fleet = stored_fleet(BUDGET)
    first = fleet.ask()
    skip_ahead(-3600)

    assert fleet.ask().expires_at > first.expires_at


def test_a_permit_is_lost_by_the_clock_with_no_job_running(stored_fleet, skip_ahead):
    fleet = stored_fleet(BUDGET)
    fleet.ask(cost=8, ttl=5)
    skip_ahead(6)

    assert fleet.ask(cost=8).reason == "open"
    assert fleet.meter("budget") == (8, 0)


def test_a_batch_takes_the_same_few_queries_whatever_its_size(stored_fleet):
    fleet = stored_fleet(BUDGET, "name: streak, signal: retry_streak, limit: 5")
    counts = []
    for size in (2, 40):
        batch = [
            ask(id=f"{size}-{n}", agent=f"a{size}-{n}", run=f"r{n}", args=n, cost=1) for n in range(size)
        ]
        with CaptureQueriesContext(connection) as queries:
            ledger.apply(fleet.name, batch)
        counts.append(len(queries))

    assert counts[1] <= counts[0] <= 12


def test_a_trip_keeps_its_evidence_even_within_one_batch(stored_fleet):
    fleet = stored_fleet("name: steps, signal: actions, per: labels.team, limit: 25")
    fleet.ask(id="elsewhere", labels={"team": "A"})

    ledger.apply(fleet.name, [ask(id=f"p{n}", labels={"team": "a"}) for n in range(30)])
    ActionRow.objects.all().delete()

    found = TripRow.objects.get().evidence
    assert [action.id for action in found.recent] == [f"p{n}" for n in range(24, 4, -1)]
    assert {action.id for action in found.in_flight} == {f"p{n}" for n in range(25)}
    assert AuditEntry.objects.get(kind="tripped").data["in_flight_count"] == 25


@pytest.mark.parametrize("per", ["agent", "run", "action", "target", "labels.team"])
def test_each_of_many_trips_in_one_batch_has_its_own_permits_in_flight(stored_fleet, per):
    fleet = stored_fleet(f"name: errors, signal: errors, per: {per}, limit: 0")
    calls = [
        {"agent": name, "run": name, "action": name, "target": name, "labels": {"team": f"{name}:x"}}
        for name in (f"n{number}" for number in range(3 * evidence.SEARCHES_BEFORE_SORTING))
    ]
    ledger.apply(
        fleet.name, [ask(id=f"{age} {call['run']}", **call) for call in calls for age in ("old", "bad")]
    )
    failures = [
        parse_reports(json.dumps({"id": f"bad {call['run']}", "error": "no"}).encode()) for call in calls
    ]
    more = [ask(id=f"new {call['run']}", **call) for call in calls]

    ledger.apply(fleet.name, [command for pair in zip(more, failures, strict=True) for command in pair])

    flying = sorted([action.id for action in row.evidence.in_flight] for row in TripRow.objects.all())
    assert flying == sorted([f"old {call['run']}", f"new {call['run']}"] for call in calls)


def test_evidence_is_bounded_and_says_how_much_there_was(stored_fleet):
    fleet = stored_fleet(BUDGET)
    ledger.apply(fleet.name, [ask() for _ in range(evidence.IN_FLIGHT_KEPT + 5)])
    decisions.pause(fleet.name, " Agent: BOT ", Actor("ana"), "a\x00b")

    found = TripRow.objects.get(subject="agent:bot").evidence
    assert (len(found.in_flight), found.in_flight_count) == (200, 205)


@pytest.mark.parametrize("subject", ["fleet", "agent:bot", "action:work", "target:bank", "labels.team:a"])
def test_finding_what_is_in_flight_reads_no_history(stored_fleet, subject):
    permits = ActionRow.objects.filter(fleet_id=1).in_flight(subject).order_by("open_until")

    assert "action_open" in permits.explain()
    assert "action_open" in permits.order_by().values("fleet_id").explain()


def test_an_unknown_fleet_is_named(db):
    with pytest.raises(NotFound, match="nowhere"):
        ledger.apply("nowhere", [])


def test_a_row_of_a_later_format_is_refused_not_misread():
    with pytest.raises(msgspec.ValidationError):
        codec.SUBJECT.load('[2,{"first_at":1}]')


def test_buckets_and_bars_of_the_first_format_are_read_for_ever():
    subject = codec.SUBJECT.load(
        '[1,{"first_at":1,"meters":{"1.a":{"tally":["3.5",7,12,1,"7:2 9:0.5 "]}},"totals":[5,1,"3.5"],'
        '"pulse":[3600,7200,[2,0,"2"],{"0":[2,0,"2"]}]}]'
    )

    assert subject.meters["1.a"].tally.buckets() == {7: 2, 9: 0.5, 12: 1}
    assert subject.bars() == {0: Totals(2, 0, 2), 3600: Totals(3, 1, 1.5)}
