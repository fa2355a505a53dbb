"""A clock that jumps ahead and comes back, or falls behind."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from breaker.engine import clock
from breaker.engine.answers import Permit
from breaker.engine.commands import ApproveHold, StartProbe
from breaker.jobs import clock as clock_job
from breaker.jobs import retention
from breaker.store import channels, decisions, ledger, trusted_time, warnings
from breaker.store.models import ActionRow, Channel, HoldRow, SubjectRow, TripRow
from breaker.store.spend.report import report
from tests.support.stored import ANA

YEAR = 365 * 86_400
NOON = clock.from_datetime(datetime(2030, 3, 12, 12, tzinfo=UTC))
DAILY = "name: budget, signal: spend, limit: 10, window: day"


@pytest.fixture(autouse=True)
def set_clock(monkeypatch, db):
    """Sets the clock to so many seconds after a noon, which is the trusted time."""

    def set_to(seconds):
        monkeypatch.setattr(clock, "now", lambda: NOON + int(seconds * clock.SECOND))

    set_to(0)
    trusted_time.advance()
    return set_to


@pytest.mark.parametrize("window", ["5m", "1h", "day", "month"])
@pytest.mark.parametrize("jump", [600, 13 * 3600, 86_400, YEAR])
def test_no_spending_from_before_during_or_after_a_jump_is_missed(stored_fleet, set_clock, window, jump):
    fleet = stored_fleet(f"name: budget, signal: spend, limit: 100, window: {window}")
    fleet.report(cost=1)
    fleet.ask(cost=2, ttl=10)  # lost during the jump
    set_clock(jump + 20)
    fleet.report(cost=4)
    fleet.report(cost=8, at=clock.rfc3339(NOON + 20 * clock.SECOND))  # by an agent whose clock is right
    set_clock(30)
    fleet.report(cost=16)

    assert fleet.meter("budget") == (31, 0)

    set_clock(32 * 86_400)
    assert fleet.meter("budget") == (0, 0)


def test_windows_move_again(stored_fleet, set_clock):
    fleet = stored_fleet("name: rate, signal: actions, limit: 1, window: 10s, effect: cap")
    set_clock(YEAR)
    fleet.ask()
    set_clock(5)
    assert fleet.ask().reason == "capped"

    set_clock(20)
    assert isinstance(fleet.ask(), Permit)


def test_a_permit_from_the_future_expires_on_time(stored_fleet, set_clock):
    fleet = stored_fleet(DAILY)
    set_clock(YEAR)
    fleet.ask(cost=3, ttl=60)
    set_clock(5)
    clock_job.check()
    assert fleet.meter("budget") == (0, 3)

    set_clock(70)
    ledger.expire_due()
    assert fleet.meter("budget") == (3, 0)


def test_a_probe_from_the_future_admits_actions_and_ends_on_time(stored_fleet, set_clock):
    fleet = stored_fleet(DAILY)
    set_clock(YEAR)
    trip = decisions.pause(fleet.name, "agent:bot", ANA).trip
    decisions.decide(StartProbe(trip=trip.id, by=ANA, reason="a try"))
    set_clock(5)
    permit = fleet.ask(ttl=3600)
    assert permit.probe

    set_clock(16 * 60)
    ledger.expire_due()
    assert TripRow.objects.get().trip.probe.verdict == "expired"


def test_a_target_from_the_future_counts_again_in_a_later_window(stored_fleet, set_clock):
    fleet = stored_fleet("name: spread, signal: targets, limit: 10, window: 1m")
    set_clock(YEAR)
    fleet.report(target="a")
    set_clock(5)
    fleet.report(target="a")
    assert fleet.meter("spread") == (1, 0)

    set_clock(600)
    fleet.report(target="a")
    assert fleet.meter("spread") == (1, 0)


def test_history_and_spend_totals_are_dated_back_in_steps(stored_fleet, set_clock, monkeypatch):
    monkeypatch.setattr(ledger, "EXPIRED_PER_STEP", 7)
    fleet = stored_fleet(DAILY)
    set_clock(YEAR)
    fleet.report_all({"agent": f"a{n}", "id": f"early {n}", "cost": 1} for n in range(30))
    set_clock(5)
    fleet.report(agent="a29", id="late", cost=1)
    assert fleet.row.rewinding
    assert fleet.meter("budget", "agent:a29") == (2, 0)

    set_clock(6)
    ledger.expire_due()

    rows = list(ActionRow.objects.order_by("number"))
    assert [row.key for row in rows] == [*(f"early {n}" for n in range(30)), "late"]
    assert all(row.at == row.number == row.action.number <= clock.now() for row in rows)
    assert SubjectRow.objects.get(name="agent:a3").subject.recent == (rows[3].number,)
    assert report([fleet.row]).total.cost == 31
    assert not fleet.row.rewinding


def test_nothing_is_deleted_during_a_jump(stored_fleet, set_clock):
    fleet = stored_fleet(DAILY, "name: spread, signal: targets, limit: 10, window: day")
    fleet.report(run="r", target="a", cost=1)
    subjects = SubjectRow.objects.count()
    set_clock(YEAR)

    for _ in range(3):
        trusted_time.advance()
        retention.forget_actions()
        retention.forget_subjects()

    assert (ActionRow.objects.count(), SubjectRow.objects.count()) == (1, subjects)


def test_a_clock_that_stays_ahead_is_believed_in_the_end(set_clock, monkeypatch):
    monkeypatch.setattr(trusted_time, "DOUBTS_AHEAD", 2)
    set_clock(YEAR)

    believed = [trusted_time.advance() or trusted_time.now() == clock.now() for _ in range(3)]

    assert believed == [False, False, True]


def test_a_clock_that_falls_behind_for_a_while_forgets_nothing(stored_fleet, set_clock):
    fleet = stored_fleet(DAILY)
    fleet.report(cost=1)
    set_clock(-2 * 86_400)
    clock_job.check()
    fleet.report(cost=2)
    assert "clock_behind" in [notice.code for notice in warnings.about_fleets([fleet.row])]

    set_clock(60)
    assert fleet.meter("budget") == (3, 0)


def test_a_clock_that_stays_behind_is_followed_in_the_end(stored_fleet, set_clock):
    fleet = stored_fleet(DAILY)
    fleet.report(cost=1)
    set_clock(-YEAR)

    for _ in range(trusted_time.DOUBTS_BEHIND + 1):
        clock_job.check()

    assert fleet.row.clock < NOON - 300 * clock.DAY
    assert fleet.meter("budget") == (1, 0)


def test_a_channel_that_rested_during_a_jump_wakes(stored_fleet):
    channels.create(stored_fleet().row, "http://127.0.0.1:9/hook", ANA)
    Channel.objects.update(held_until=timezone.now() + timedelta(seconds=YEAR))

    clock_job.check()

    assert Channel.objects.get().held_until <= timezone.now()


def test_holds_from_during_a_jump_lapse_on_time_and_hide_no_later_one(stored_fleet, set_clock):
    fleet = stored_fleet("name: wires, signal: actions, limit: 0, effect: hold")

    def approve(args):
        ledger.apply(fleet.name, [ApproveHold(hold=fleet.ask(args=args).hold, by=ANA, reason="fine")])

    set_clock(YEAR)
    approve("used")
    assert isinstance(fleet.ask(args="used"), Permit)
    approve("unused")
    set_clock(30)
    approve("used")
    with ledger.locked(fleet.name) as locked:
        locked.forget()
    assert isinstance(fleet.ask(args="used"), Permit)

    set_clock(3700)

    assert fleet.ask(args="unused").reason == "held"
    assert HoldRow.objects.filter(state="expired").count() == 1
