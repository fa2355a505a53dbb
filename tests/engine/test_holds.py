import json

import pytest

from breaker.engine.answers import Permit
from breaker.engine.commands import Actor, ApproveHold, DenyHold
from breaker.engine.errors import Conflict, Invalid
from breaker.engine.parsing import PolicyError, describe_rule, parse_policy
from breaker.engine.state.arguments import masked, masks_several_words
from tests.engine.memory import MemoryFleet
from tests.support import policy

WIRES = "name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold"
BIG = "name: big, signal: amounts.money, limit: 500, window: action, effect: hold"
WIRE = {"action": "wire", "run": "r", "args": {"to": "a", "note": "rent"}, "amounts": {"money": 600}}


def approve(fleet, hold, by="ana", reason="checked"):
    return fleet.send(ApproveHold(hold=hold, by=Actor(by), reason=reason)).state


def deny(fleet, hold, reason=""):
    return fleet.send(DenyHold(hold=hold, by=Actor("ana"), reason=reason)).state


def held(fleet, **changes):
    refusal = fleet.ask(**WIRE | changes)
    assert (refusal.status, refusal.reason) == (429, "held")
    return refusal.hold


def test_a_held_ask_counts_nowhere_and_stops_nothing_else():
    fleet = MemoryFleet(WIRES, "name: steps, signal: actions, limit: 1")
    assert len({held(fleet, id=f"try-{number}", ttl=number, attempt=number) for number in (1, 2, 3)}) == 1

    assert fleet.verdict(run="r") == "allowed"
    assert [event.kind for event in fleet.events] == ["held"]


def test_an_approval_admits_that_ask_once():
    fleet = MemoryFleet(WIRES, BIG)
    hold = held(fleet)
    assert approve(fleet, hold) == "approved"

    permit = fleet.ask(**WIRE, id="one")
    assert permit.warnings == []
    assert fleet.ask(**WIRE, id="one").expires_at == permit.expires_at
    assert held(fleet, id="two") != hold
    fleet.settle(permit)
    assert (fleet.rows.holds[hold].state, fleet.logged("would_trip")) == ("used", [])


@pytest.mark.parametrize(
    "change",
    [
        {"agent": "other"},
        {"run": "other"},
        {"target": "other"},
        {"labels": {"team": "red"}},
        {"args": {"to": "b", "note": "rent"}},
        {"args": {"to": "a", "note": "an ignored remark"}},
        {"amounts": {"money": 601}},
        {"cost": 1},
        {"tokens": 1},
    ],
    ids=json.dumps,
)
def test_an_approval_admits_nothing_else(change):
    fleet = MemoryFleet(WIRES, tools="{wire: {ignore: note}}")
    hold = held(fleet)
    approve(fleet, hold)

    assert held(fleet, **change) != hold
    assert isinstance(fleet.ask(**WIRE, id="one"), Permit)
    with pytest.raises(Conflict):
        fleet.ask(**WIRE | change, id="one")


def test_spelling_does_not_make_another_hold():
    fleet = MemoryFleet(WIRES)
    assert held(fleet) == held(fleet, args={"note": "rent", "to": "a"}, amounts={"Money": "600.00"})


def test_other_refusals_come_first_and_leave_the_approval_unused():
    fleet = MemoryFleet(WIRES, "name: rate, signal: actions, limit: 1, window: 1m, effect: cap")
    approve(fleet, held(fleet))
    fleet.act()
    assert fleet.verdict(**WIRE) == "capped"
    fleet.pause()
    assert fleet.verdict(**WIRE) == "open"

    fleet.reauthorize()
    assert fleet.verdict(**WIRE) == "allowed"


def test_a_denial_says_why_for_an_hour():
    fleet = MemoryFleet(WIRES)
    hold = held(fleet)
    deny(fleet, hold, "Wrong account.")
    fleet.wait(minutes=59)

    refusal = fleet.ask(**WIRE)
    assert (refusal.status, refusal.reason, refusal.hold) == (403, "denied", hold)
    assert "Wrong account" in refusal.detail
    with pytest.raises(Conflict):
        approve(fleet, hold)
    fleet.wait(minutes=2)
    assert held(fleet) != hold


def test_an_approval_can_be_taken_back_until_it_is_used():
    fleet = MemoryFleet(WIRES)
    first, second = held(fleet), held(fleet, run="other")
    approve(fleet, first)
    approve(fleet, second)
    fleet.ask(**WIRE)

    assert deny(fleet, second) == "denied"
    assert fleet.verdict(**WIRE | {"run": "other"}) == "denied"
    with pytest.raises(Conflict, match="has its permit"):
        deny(fleet, first)


@pytest.mark.parametrize("approved", [False, True])
@pytest.mark.parametrize("recorded", [False, True], ids=["by the clock alone", "recorded"])
def test_a_hold_and_an_approval_lapse_after_an_hour(approved, recorded):
    fleet = MemoryFleet(WIRES)
    hold = held(fleet)
    if approved:
        approve(fleet, hold)
    fleet.now += 3_600_000_000
    if recorded:
        fleet.wait()

    with pytest.raises(Conflict, match="expired"):
        approve(fleet, hold)
    assert held(fleet) != hold
    fleet.wait()
    assert (len(fleet.logged("hold_expired")), fleet.rows.subjects["fleet"].holds_waiting) == (1, 1)


def test_time_never_approves_but_dropping_the_rule_does():
    fleet = MemoryFleet("name: rate, signal: actions, limit: 1, window: 1m, effect: hold")
    fleet.act()
    hold = held(fleet)
    fleet.wait(minutes=5)
    assert held(fleet) == hold

    fleet.set_policy(BIG.replace("500", "5000"))
    assert fleet.verdict(**WIRE) == "allowed"
    assert fleet.rows.holds[hold].state == "expired"


def test_two_approvals_need_two_people_and_a_reason():
    fleet = MemoryFleet(BIG, WIRES + ", approvals: 2")
    hold = held(fleet)
    with pytest.raises(Invalid):
        approve(fleet, hold, reason=" ")

    assert [approve(fleet, hold, by) for by in ("ana", "ana", "ben")] == ["waiting", "waiting", "approved"]
    assert [event.kind for event in fleet.events] == ["held", "approval_given", "hold_approved"]


def test_an_approval_counts_only_while_its_giver_has_the_right():
    fleet = MemoryFleet(WIRES + ", approvals: 2")
    hold = held(fleet)
    approve(fleet, hold, "ana")
    approve(fleet, hold, "ben")
    fleet.rows.withdrawn = lambda signatures: {one for one in signatures if one.actor == "ben"}

    assert held(fleet) == hold
    assert approve(fleet, hold, "cy") == "approved"
    assert fleet.verdict(**WIRE) == "allowed"


def test_a_hold_that_an_approver_finds_short_of_approvals_is_announced_again():
    fleet = MemoryFleet(WIRES + ", approvals: 2")
    hold = held(fleet)
    approve(fleet, hold, "ana")
    approve(fleet, hold, "ben")
    fleet.rows.withdrawn = lambda signatures: {one for one in signatures if one.actor != "cy"}

    assert approve(fleet, hold, "cy") == "waiting"
    assert [event.kind for event in fleet.events][-2:] == ["held", "approval_given"]


def test_a_stricter_policy_is_not_passed_by_an_earlier_approval():
    fleet = MemoryFleet(WIRES)
    waiting, approved = held(fleet), held(fleet, run="other")
    approve(fleet, approved)
    fleet.set_policy(WIRES + ", approvals: 2")

    assert held(fleet, run="other") != approved
    assert held(fleet) == waiting
    assert approve(fleet, waiting) == "waiting"


def test_an_agent_and_a_fleet_have_only_so_many_waiting():
    fleet = MemoryFleet(WIRES)
    holds = [held(fleet, agent=f"a{number // 100}", args=number) for number in range(1000)]

    for agent, subject in (("a0", "agent:a0"), ("new", "fleet")):
        refusal = fleet.ask(**WIRE, agent=agent)
        assert (refusal.status, refusal.reason, refusal.subject) == (429, "capped", subject)
    assert held(fleet, agent="a0", args=0) == holds[0]
    deny(fleet, holds[0])
    assert held(fleet, agent="a0")


def test_a_rule_only_warns_where_it_cannot_hold():
    observing, told = MemoryFleet(WIRES, mode="observe"), MemoryFleet(WIRES)

    assert observing.verdict(**WIRE) == "allowed"
    assert told.report(**WIRE).stops == []
    assert [event.kind for event in observing.events + told.events] == ["would_trip"] * 2


def test_taking_more_than_was_approved_is_logged():
    fleet = MemoryFleet(BIG)
    approve(fleet, held(fleet))
    fleet.settle(fleet.ask(**WIRE), amounts={"money": 9000})
    assert len(fleet.logged("would_trip")) == 1


def test_held_time_is_no_running_time():
    fleet = MemoryFleet(WIRES, "name: time, signal: duration, per: run, limit: 10m")
    fleet.act(run="r")
    hold = held(fleet)
    fleet.wait(minutes=40)
    approve(fleet, hold)

    assert fleet.verdict(**WIRE) == "allowed"
    fleet.wait(minutes=11)
    assert fleet.verdict(run="r") == "open"


@pytest.mark.parametrize("signal", ["errors", "error_rate", "repeats", "anomalies", "tripped_runs"])
def test_a_signal_that_is_judged_at_the_report_cannot_hold(signal):
    with pytest.raises(PolicyError, match="cannot hold"):
        parse_policy(policy(f"name: late, signal: {signal}, limit: 0, effect: hold"))


def test_a_rule_that_holds_is_described():
    assert [describe_rule(rule) for rule in parse_policy(policy(WIRES + ", approvals: 2", BIG)).rules] == [
        "Hold each action, where the action is wire, until 2 people approve.",
        "Hold any action with more than 500 of money, until a person approves.",
    ]


def test_secrets_are_masked_and_nothing_else():
    shown = {"to": "a", "max_tokens": 5, "Api-Key": "***", "secret": {"pin": "***"}, "run": "x --token *** y"}
    assert masked(shown | {"Api-Key": "k", "secret": {"pin": 1}, "run": "x --token abc y"}) == shown


def test_masking_that_could_hide_a_command_is_noticed():
    assert masks_several_words({"command": """echo "token='"; delete everything"""})
    assert not masks_several_words({"command": "curl -H 'Authorization: Bearer abcdefghij' example.com"})
