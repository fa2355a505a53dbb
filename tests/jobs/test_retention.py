import time

import pytest

from breaker.engine import clock
from breaker.jobs import retention
from breaker.store import ledger
from breaker.store.audit import verify
from breaker.store.models import ActionRow, AuditEntry, HoldRow, MarkRow, SubjectRow
from tests.support.stored import StoredFleet

pytestmark = pytest.mark.django_db


@pytest.fixture
def days_later(monkeypatch):
    """Moves the clock to so many days from the start, and runs retention."""
    monkeypatch.setattr(retention, "BATCH_SIZE", 2)

    def move(days):
        monkeypatch.setattr(clock, "now", lambda: time.time_ns() // 1000 + days * clock.DAY)
        retention.forget_actions()
        retention.forget_subjects()

    return move


def subjects(kind):
    return set(SubjectRow.objects.filter(kind=kind).values_list("name", flat=True))


def test_old_actions_go_and_recent_ones_stay(days_later):
    fleet = StoredFleet("name: flood, signal: actions, limit: 100, window: 1h")
    for number in range(5):
        fleet.report(id=f"old-{number}")
    days_later(34)
    fleet.report(id="recent")
    assert ActionRow.objects.count() == 6

    days_later(36)

    assert [row.key for row in ActionRow.objects.all()] == ["recent"]
    assert (fleet.report(id="recent").duplicates, fleet.report(id="old-4").duplicates) == (1, 0)


def test_idle_subjects_go_once_their_windows_have_passed(days_later):
    fleet = StoredFleet("name: budget, signal: spend, limit: 10, window: 60d")
    fleet.report(agent="spender", cost=9)
    for number in range(5):
        fleet.report(agent=f"idler-{number}")

    days_later(36)
    assert subjects("agent") == {"agent:spender"}

    days_later(62)
    assert subjects("agent") == set()
    assert subjects("fleet") == {"fleet"}


def test_a_budget_total_outlives_its_actions(days_later):
    fleet = StoredFleet("name: lifetime, signal: spend, per: labels.customer, limit: 10")
    fleet.report(cost=9, labels={"customer": "acme"})

    days_later(4000)

    assert not ActionRow.objects.exists()
    assert fleet.ask(cost=2, labels={"customer": "acme"}).reason == "open"


def test_a_finished_run_goes_but_a_tripped_one_stays_stopped(days_later):
    fleet = StoredFleet(
        "name: steps, signal: actions, per: run, limit: 1", "name: again, signal: retries, per: run, limit: 5"
    )
    fleet.report(run="finished", args={"order": 17}, error="timeout")
    fleet.report(run="looping")
    fleet.report(run="looping")
    assert MarkRow.objects.exists()
    entries = AuditEntry.objects.count()

    days_later(4000)

    assert subjects("run") == {"run:looping"}
    assert not MarkRow.objects.exists()
    assert fleet.ask(run="looping").reason == "open"
    assert AuditEntry.objects.count() == entries and verify.verify().ok


def test_a_permit_that_was_never_reported_is_charged_before_it_goes(days_later):
    fleet = StoredFleet("name: lifetime, signal: spend, limit: 10")
    fleet.ask(cost=9)

    days_later(36)
    ledger.expire_due()
    days_later(36)

    assert not ActionRow.objects.exists()
    assert fleet.ask(cost=2).reason == "open"


def test_holds_and_their_arguments_go_with_the_actions(days_later):
    fleet = StoredFleet("name: wires, signal: actions, limit: 0, effect: hold")
    for number in range(3):
        fleet.ask(args={"to": f"account-{number}"})
    days_later(34)
    recent = fleet.ask(args={"to": "another"}).hold
    assert HoldRow.objects.count() == 4

    days_later(36)

    assert [row.id for row in HoldRow.objects.all()] == [recent]
    assert not AuditEntry.objects.filter(text__contains="account-").exists()
