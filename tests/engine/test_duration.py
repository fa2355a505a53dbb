"""`duration` leaves out the time for which Breaker had stopped or held the run."""

import pytest

from breaker.engine.clock import HOUR
from breaker.engine.decisions.draft import Draft
from breaker.engine.decisions.waiting import note_held
from breaker.engine.state.actions import Call


@pytest.fixture
def fleet(fleet_with):
    fleet = fleet_with("name: time, signal: duration, per: run, limit: 10m")
    fleet.act(run="r", target="db")
    return fleet


def minutes(fleet, **fields):
    fleet.act(run="r", **fields)
    return round(fleet.used("time", "run:r") / 60)


def test_overlapping_stops_are_left_out_once_and_for_good(fleet):
    fleet.wait(minutes=2)
    agent = fleet.pause("agent:bot")
    fleet.wait(minutes=30)
    target = fleet.pause("target:db")
    fleet.wait(minutes=30)
    fleet.reauthorize(agent)
    fleet.wait(minutes=30)
    fleet.reauthorize(target)
    fleet.wait(minutes=3)

    assert minutes(fleet, target="db") == 5
    assert minutes(fleet, agent="helper") == 5
    fleet.wait(minutes=6)
    assert fleet.verdict(run="r") == "open"


def test_a_stop_that_the_run_worked_through_is_not_left_out(fleet):
    trip = fleet.pause("target:db")
    fleet.wait(minutes=7)
    fleet.act(run="r", target="elsewhere")
    fleet.reauthorize(trip)

    assert minutes(fleet, target="db") == 7


def test_many_stops_add_up_exactly_in_bounded_room(fleet):
    for _ in range(30):
        fleet.wait(seconds=10)
        trip = fleet.pause()
        fleet.wait(hours=1)
        fleet.reauthorize(trip)
        fleet.act(run="r")

    assert minutes(fleet) == 5
    assert len(fleet.rows.subjects["run:r"].waits) <= 8


@pytest.mark.parametrize(("waited", "counted"), [(40, 0), (64, 4)])
def test_a_hold_is_left_out_for_as_long_as_it_can_last(fleet, waited, counted):
    draft = Draft(fleet.policy, fleet.rows, fleet.now)
    note_held(draft, Call(agent="bot", run="r"), fleet.now + HOUR)
    fleet.rows.absorb(draft.writes)
    fleet.wait(minutes=waited)

    assert minutes(fleet) == counted
    fleet.wait(minutes=2)
    assert minutes(fleet) == counted + 2
