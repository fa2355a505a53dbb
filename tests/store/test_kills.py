import pytest

from breaker.engine.answers import Permit
from breaker.engine.commands import Actor
from breaker.engine.errors import Conflict, Invalid
from breaker.store import decisions, kills
from breaker.store.models import AuditEntry

STEPS = "name: steps, signal: actions, limit: 1000"
ANA, BEN = Actor("ana", "session"), Actor("ben", "token:7")


def test_releasing_one_actors_kill_never_lifts_anothers(stored_fleet):
    fleet = stored_fleet(STEPS)
    (first, _), (second, _) = (kills.engage(actor, fleet.name, "agent:bot") for actor in (ANA, BEN))
    assert kills.engage(ANA, fleet.name, "Agent:Bot") == (first, False)

    kills.release(first.id, ANA, "mine was a mistake")
    assert fleet.ask().reason == "killed"
    assert isinstance(fleet.ask("other"), Permit)

    kills.release(second.id, ANA, "spoke to ben")
    assert isinstance(fleet.ask(), Permit)


def test_a_kill_of_all_fleets_covers_later_ones_and_one_fleets_covers_no_other(stored_fleet):
    first = stored_fleet(STEPS)
    kills.engage(ANA, first.name)
    assert isinstance(stored_fleet(STEPS, name="second").ask(), Permit)

    kills.engage(ANA)

    assert stored_fleet(STEPS, name="third").ask().reason == "killed"


def test_a_release_needs_a_reason_happens_once_and_leaves_breakers_open(stored_fleet):
    fleet = stored_fleet(STEPS)
    decisions.pause(fleet.name, "agent:bot", ANA)
    kill, _ = kills.engage(ANA)
    with pytest.raises(Invalid):
        kills.release(kill.id, BEN, " ")

    kills.release(kill.id, BEN, "all clear")

    assert fleet.ask().reason == "open"
    with pytest.raises(Conflict, match="ben"):
        kills.release(kill.id, ANA, "again")


def test_the_log_says_who_killed_through_what_and_what_was_in_flight(stored_fleet):
    fleet = stored_fleet(STEPS)
    permit = fleet.ask(run="r")

    kills.engage(BEN, reason="odd \x00\ud83d text")

    entry = AuditEntry.objects.get(kind="killed")
    assert (entry.actor, entry.via, entry.reason) == ("ben", "token:7", "odd \ufffd\ufffd text")
    assert entry.data["in_flight"] == [{"id": permit.id, "agent": "bot", "action": "work", "run": "r"}]


@pytest.mark.parametrize(
    ("killed", "minutes"),
    [
        ((None, "fleet"), 5),
        (("main", "agent:bot"), 5),
        (("main", "run:r"), 5),
        (("main", "agent:other"), 65),
        (("second", "fleet"), 65),
    ],
)
def test_a_runs_duration_leaves_out_the_kills_that_covered_it(stored_fleet, skip_ahead, killed, minutes):
    fleet = stored_fleet("name: time, signal: duration, per: run, limit: 2h")
    stored_fleet(STEPS, name="second")
    fleet.ask(run="r")
    skip_ahead(120)
    overlapping = [kills.engage(actor, *killed)[0] for actor in (ANA, BEN)]
    for kill in overlapping:
        skip_ahead(1800)
        kills.release(kill.id, ANA, "all clear")
    skip_ahead(180)

    for _ in range(2):
        assert isinstance(fleet.ask(run="r"), Permit)
        assert fleet.meter("time", "run:r")[0] // 60 == minutes
