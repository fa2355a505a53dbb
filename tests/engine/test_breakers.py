from decimal import Decimal

import pytest

from breaker.engine import clock
from breaker.engine.errors import Conflict, Invalid

ERRORS = "name: errors, signal: errors, limit: 1"


def tripped(fleet):
    fleet.report(outcome="error")
    fleet.report(outcome="error")
    return fleet.trip()


def test_nothing_but_a_person_closes_a_breaker(fleet_with):
    fleet = fleet_with(ERRORS + ", window: 1m")
    trip = tripped(fleet)

    fleet.wait(days=400)
    fleet.set_policy("name: other, signal: actions, limit: 1000", mode="observe")
    fleet.report(outcome="ok")
    fleet.acknowledge(trip)

    assert fleet.ask().trip == trip.id
    fleet.reauthorize(trip)
    assert fleet.verdict() == "allowed"


def test_a_trip_says_what_happened(fleet_with):
    fleet = fleet_with("name: failing, signal: error_rate, limit: 40%, window: 5m, min_actions: 4")
    for outcome in ("ok", "error", "ok", "error"):
        fleet.act(outcome=outcome)

    trip = fleet.trip()
    assert (trip.observed, trip.limit, len(trip.recent)) == (Decimal("0.5"), Decimal("0.4"), 4)
    assert trip.detail == (
        'bot had 2 of 4 actions fail in 5 minutes (50%), over the limit of 40% (rule "failing").'
    )


def test_a_stopped_run_stops_every_tool_model_and_agent_in_it(fleet_with):
    fleet = fleet_with(ERRORS + ", per: run")
    for _ in range(2):
        fleet.act(run="r", outcome="error")

    assert (
        fleet.verdict(action="another", run="r") == fleet.verdict("helper", kind="model", run="r") == "open"
    )
    assert fleet.verdict(run="next") == "allowed"


def test_a_probe_admits_its_size_and_passing_it_closes_nothing(fleet_with):
    fleet = fleet_with(ERRORS)
    trip = tripped(fleet)
    fleet.probe(actions=3)

    permits = [fleet.ask() for _ in range(3)]
    assert [permit.probe for permit in permits] == [True] * 3
    assert {fleet.verdict() for _ in range(47)} == {"half_open"}
    for permit, outcome in zip(permits, ("ok", "empty", "ok"), strict=True):
        fleet.settle(permit, outcome=outcome)

    assert (fleet.trip().id, fleet.trip().probe.verdict, fleet.verdict()) == (trip.id, "passed", "open")


def test_an_ask_that_something_else_refuses_spends_no_slot(fleet_with):
    fleet = fleet_with(ERRORS, "name: small, signal: spend, limit: 1, window: action, effect: cap")
    fleet.probe(tripped(fleet), actions=1)
    fleet.pause("target:bank")

    assert [fleet.verdict(cost=2), fleet.verdict(target="bank"), fleet.verdict()] == [
        "capped",
        "open",
        "allowed",
    ]


def test_an_agent_that_only_reports_can_be_probed(fleet_with):
    fleet = fleet_with(ERRORS)
    fleet.probe(tripped(fleet), actions=2)
    fleet.report(outcome="error", at=clock.rfc3339(fleet.now - clock.MINUTE))

    assert [len(fleet.report().stops) for _ in range(2)] == [0, 1]
    assert fleet.trip().probe.verdict == "passed"


def test_work_from_before_a_probe_books_its_money_and_nothing_else(fleet_with):
    fleet = fleet_with(ERRORS, "name: budget, signal: spend, limit: 10")
    good, *bad = (fleet.ask(cost=1) for _ in range(3))
    fleet.probe(tripped(fleet), actions=1)

    fleet.settle(good)
    for permit in bad:
        fleet.settle(permit, outcome="error")

    assert (fleet.trip().state, fleet.used("errors"), fleet.used("budget")) == ("half_open", 0, 3)


@pytest.mark.parametrize(
    "fail",
    [
        lambda fleet: fleet.act(outcome="error"),
        lambda fleet: fleet.act(outcome="rejected"),
        lambda fleet: (fleet.ask(ttl=5), fleet.wait(seconds=6)),
        lambda fleet: fleet.ask(cost=99),
        lambda fleet: fleet.settle(fleet.ask(), cost=99),
        lambda fleet: fleet.pause(),
    ],
    ids=["error", "rejected", "lost", "rule at ask", "rule at report", "pause"],
)
def test_a_failed_probe_makes_a_new_trip_and_the_old_one_stale(fleet_with, fail):
    fleet = fleet_with(ERRORS + ", approvals: 2", "name: budget, signal: spend, limit: 10")
    old = tripped(fleet)
    for person in ("ana", "ben"):
        fleet.probe(by=person, actions=1)

    fail(fleet)

    new, old = fleet.trip(), fleet.rows.trips[old.id]
    assert (old.state, old.probe.verdict, old.superseded_by) == ("superseded", "failed", new.id)
    assert (new.state, new.approvals, new.probe) == ("open", 2, None)
    with pytest.raises(Conflict) as stale:
        fleet.reauthorize(old)
    assert (stale.value.code, stale.value.extra["trip"]) == ("stale", new.id)


@pytest.mark.parametrize(
    ("fail", "rule", "observed", "words"),
    [
        (lambda fleet: fleet.act(outcome="rejected"), "errors", None, 'Its action work ended "rejected"'),
        (lambda fleet: fleet.ask(cost=99), "budget", 99, "$99"),
    ],
)
def test_the_trip_after_a_failed_probe_has_the_new_cause(fleet_with, fail, rule, observed, words):
    fleet = fleet_with(ERRORS, "name: budget, signal: spend, limit: 10")
    old = fleet.probe(tripped(fleet)).trip

    fail(fleet)

    refusal = fleet.ask()
    assert (fleet.trip().rule, fleet.trip().observed, refusal.rule) == (rule, observed, rule)
    assert words in refusal.detail and old.detail.removesuffix(".") not in refusal.detail


def test_a_probe_that_a_person_ends_names_them_and_keeps_the_cause(fleet_with):
    fleet = fleet_with(ERRORS)
    old = fleet.probe(tripped(fleet)).trip

    new = fleet.pause()

    assert (new.detail, new.observed, new.cause) == (old.detail, old.observed, old.cause)
    assert fleet.rows.trips[old.id].probe.ended_by == new.paused
    assert fleet.logged("probe_ended")[0].data["ended_by"] == new.paused.actor


def test_a_probe_expires_and_its_action_can_still_fail_it(fleet_with):
    fleet = fleet_with(ERRORS)
    trip = tripped(fleet)
    fleet.probe(minutes=Decimal("0.5"))
    slow = fleet.ask()
    fleet.wait(seconds=31)
    assert (fleet.trip().id, fleet.trip().probe.verdict, fleet.verdict()) == (trip.id, "expired", "open")

    fleet.settle(slow, outcome="error")

    assert fleet.trip().supersedes == trip.id


def test_an_earlier_probes_action_does_not_decide_the_next(fleet_with):
    fleet = fleet_with(ERRORS)
    fleet.probe(tripped(fleet), minutes=Decimal(1))
    slow = fleet.ask()
    fleet.wait(minutes=2)
    fleet.probe(actions=1)

    fleet.settle(slow, outcome="error")

    assert fleet.trip().state == "half_open"


def test_a_cancelled_action_does_not_pass_a_probe(fleet_with):
    fleet = fleet_with(ERRORS)
    fleet.probe(tripped(fleet), actions=1)
    fleet.act(outcome="cancelled")
    fleet.wait(minutes=16)

    assert fleet.trip().probe.verdict == "expired"


def test_one_probe_runs_at_a_time(fleet_with):
    fleet = fleet_with(ERRORS)
    fleet.probe(tripped(fleet))

    with pytest.raises(Conflict, match="already running"):
        fleet.probe()


def test_resuming_needs_a_reason_and_restarts_the_meters(fleet_with):
    fleet = fleet_with(ERRORS)
    trip = tripped(fleet)
    with pytest.raises(Invalid):
        fleet.reauthorize(reason=" \n")

    fleet.reauthorize(reason="rolled back", false_alarm=True)

    assert fleet.act(outcome="error").stops == []
    [entry] = fleet.logged("reauthorized")
    assert (entry.by.name, entry.reason, entry.trip, entry.data["false_alarm"]) == (
        "ana",
        "rolled back",
        trip.id,
        True,
    )


def test_two_approvals_need_two_people_on_the_same_terms_within_an_hour(fleet_with):
    fleet = fleet_with(ERRORS + ", approvals: 2")
    tripped(fleet)

    assert fleet.probe(by="ana", actions=2).waiting
    assert fleet.probe(by="ana", actions=2).waiting
    assert fleet.probe(by="ben", actions=9).waiting
    assert fleet.reauthorize(by="cai").waiting
    fleet.wait(minutes=61)
    assert fleet.reauthorize(by="ben", reason="checked").waiting
    assert fleet.verdict() == "open"

    assert not fleet.reauthorize(by="ana", reason="agreed").waiting
    assert fleet.logged("reauthorized")[0].data["approved_by"] == [
        {"actor": "ben", "reason": "checked"},
        {"actor": "ana", "reason": "agreed"},
    ]


def test_the_highest_approvals_holds_together_or_later(fleet_with):
    strict = "name: strict, signal: spend, limit: 1, approvals: 2"
    fleet = fleet_with("name: lax, signal: errors, limit: 0", strict)
    fleet.report("both", cost=2, outcome="error")
    first = fleet.pause()
    fleet.report(cost=2)

    assert (fleet.trip("agent:both").rule, fleet.trip("agent:both").approvals) == ("strict", 2)
    assert (fleet.trip().id, fleet.trip().approvals) == (first.id, 2)


def test_a_kill_outranks_a_breaker_and_a_probe(fleet_with):
    fleet = fleet_with(ERRORS)
    fleet.probe(tripped(fleet))
    fleet.rows.kills = {"action:work": None}

    assert fleet.verdict() == "killed"
    assert fleet.trip().probe.slots_left == 3
