"""A budget that passes 80% says so once, with when it will run out."""

from breaker.engine import clock
from breaker.engine.decisions.budget_warnings import MOST_AN_HOUR

DAILY = "name: daily, signal: spend, limit: 100, window: day"


def spend(fleet, times, cost=1, minutes=1, **fields):
    for _ in range(times):
        fleet.wait(minutes=minutes)
        fleet.report(cost=cost, **fields)


def told(fleet):
    return [event.data["detail"] for event in fleet.logged("budget_warning")]


def test_it_speaks_once_a_day_and_uses_the_recent_rate(fleet_with):
    fleet = fleet_with(DAILY)
    spend(fleet, 5, minutes=60)
    spend(fleet, 74)
    assert told(fleet) == []

    spend(fleet, 1)
    runs_out_at = fleet.logged("budget_warning")[0].data["runs_out_at"]
    assert runs_out_at[:16] == clock.rfc3339(fleet.now + 20 * clock.MINUTE)[:16]
    spend(fleet, 15)
    [detail] = told(fleet)
    assert "has spent $80 of today's $100, which is 80%" in detail
    assert "runs out in about 20 minutes." in detail

    fleet.wait(hours=12)
    spend(fleet, 9, cost=10)
    assert len(told(fleet)) == 2


def test_a_budget_that_will_last_the_day_says_so(fleet_with):
    fleet = fleet_with(DAILY)
    spend(fleet, 1, cost=78)
    spend(fleet, 2, minutes=120)

    assert told(fleet)[0].endswith("it lasts until the next day begins.")


def test_a_renamed_rule_stays_quiet_and_a_raised_one_speaks_again(fleet_with):
    fleet = fleet_with(DAILY)
    spend(fleet, 1, cost=85)
    fleet.set_policy(DAILY.replace("daily", "other"))
    spend(fleet, 1)
    assert len(told(fleet)) == 1

    fleet.set_policy(DAILY.replace("100", "200"))
    spend(fleet, 1, cost=80)
    assert len(told(fleet)) == 2


def test_hovering_in_a_sliding_window_speaks_once(fleet_with):
    fleet = fleet_with("name: burn, signal: spend, limit: 10, window: 1m")
    spend(fleet, 100, cost=9, minutes=2)

    assert len(told(fleet)) == 1


def test_a_trip_or_a_warn_rule_needs_no_second_message_but_a_spent_cap_does(fleet_with):
    fleet = fleet_with(DAILY, "name: b, signal: spend, limit: 160, effect: warn")
    spend(fleet, 1, cost=150)
    assert told(fleet) == []

    capped = fleet_with(f"{DAILY}, effect: cap")
    spend(capped, 1, cost=150)
    assert told(capped)[0].endswith("It has run out.")


def test_a_budget_for_each_of_many_runs_is_no_flood(fleet_with):
    fleet = fleet_with("name: each, signal: spend, per: run, limit: 10")
    for number in range(100):
        fleet.report(run=f"r{number}", cost=9)

    assert len(told(fleet)) == MOST_AN_HOUR
