"""Trips and audit entries do not grow with an agent that reports while stopped, or hovers at a limit."""

import pytest

from breaker.engine.decisions.floods import MOST_DURING_A_STOP, MOST_WARNINGS
from breaker.engine.state.trips import Signature

FAILS = "name: fails, signal: errors, per: run, limit: 0, window: 1m"


def killed(fleet):
    fleet.rows.kills = {"fleet": Signature("ana", fleet.now)}
    return fleet.rows.kills.clear


def paused(fleet):
    trip = fleet.pause("agent:bot")
    return lambda: fleet.reauthorize(trip)


def fail_runs(fleet, count=50):
    for number in range(count):
        assert fleet.report(run=f"r{number}", error="no").recorded == 1


def run_trips(fleet):
    return [event for event in fleet.logged("tripped") if event.subject.startswith("run:")]


@pytest.mark.parametrize("stop", [killed, paused])
def test_reports_during_a_stop_open_few_trips_and_the_rest_stop_when_they_come_back(fleet_with, stop):
    fleet = fleet_with(FAILS)
    lift = stop(fleet)
    fail_runs(fleet)
    fail_runs(fleet)
    assert fleet.verdict(run="r49") != "allowed"
    assert len(run_trips(fleet)) == MOST_DURING_A_STOP

    fleet.wait(hours=1)
    lift()

    assert (fleet.ask(run="r49").rule, fleet.verdict(run="r49")) == ("fails", "open")
    assert [stop.subject for stop in fleet.report(run="r48").stops] == ["run:r48"]
    assert fleet.verdict(run="new") == "allowed"
    assert len(run_trips(fleet)) == MOST_DURING_A_STOP + 2
    fleet.reauthorize(fleet.trip("run:r49"))
    assert fleet.verdict(run="r49") == "allowed"


def test_a_pause_is_no_way_around_the_approvals_of_a_deferred_trip(fleet_with):
    fleet = fleet_with(f"{FAILS}, approvals: 2")
    killed(fleet)
    fail_runs(fleet)

    assert fleet.pause("run:r49").approvals == 2


def test_warnings_during_a_stop_are_few_too(fleet_with):
    fleet = fleet_with(FAILS, mode="observe")
    killed(fleet)
    fail_runs(fleet)

    assert len(fleet.logged("would_trip")) == MOST_DURING_A_STOP


def test_with_no_stop_every_trip_opens(fleet_with):
    fleet = fleet_with(FAILS)
    fail_runs(fleet)

    assert len(run_trips(fleet)) == 50


def test_an_agent_that_hovers_is_logged_again_only_after_a_quiet_hour(fleet_with):
    fleet = fleet_with("name: big, signal: spend, limit: 5, window: action, effect: warn")
    for _ in range(100):
        fleet.report(cost=6)
        fleet.report(cost=1)
        fleet.wait(minutes=5)
    assert len(fleet.logged("would_trip")) == MOST_WARNINGS

    fleet.wait(hours=1)
    fleet.report(cost=6)
    assert len(fleet.logged("would_trip")) == MOST_WARNINGS + 1
