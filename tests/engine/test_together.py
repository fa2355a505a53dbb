"""Asks that are granted all together or not at all, and what the policy adds to a model's request."""

import pytest

from breaker.engine.commands import Actor, ApproveHold, Asks
from breaker.engine.parsing import parse_policy
from breaker.engine.parsing.requests import parse_decoded_ask
from breaker.engine.policy.file.parser import PolicyError

COUNT = "name: count, signal: actions, limit: 100"
HOLD_WIRES = "name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold"


def ask_together(fleet, *calls, **fields):
    """Each call is an action's name, or an ask's fields."""
    named = [{"action": call} if isinstance(call, str) else {"action": "work", **call} for call in calls]
    asks = [parse_decoded_ask({"agent": "bot", **one, **fields}) for one in named]
    for ask in asks:
        ask.report_optional = True
    return fleet.send(Asks(asks))


def approve(fleet, refusal):
    fleet.send(ApproveHold(hold=refusal.hold, by=Actor("ana"), reason="checked"))


def test_each_gets_a_permit_of_its_own(fleet_with):
    fleet = fleet_with(COUNT)

    permits = ask_together(fleet, "read", "read").items

    assert len({fleet.rows.actions[permit.id].number for permit in permits}) == fleet.used("count") == 2


@pytest.mark.parametrize("effect", ["cap", "trip", "hold", "pause"])
def test_when_one_is_refused_the_others_count_nothing(fleet_with, effect):
    rules = [] if effect == "pause" else [HOLD_WIRES.replace("effect: hold", f"effect: {effect}")]
    fleet = fleet_with(COUNT, *rules)
    before = fleet.ask().id
    if effect == "pause":
        fleet.pause("action:wire")

    refusal = ask_together(fleet, "read", "wire", "write")

    assert refusal.reason == {"cap": "capped", "hold": "held"}.get(effect, "open")
    assert fleet.used("count") == 1 and list(fleet.rows.actions) == [before]
    assert refusal.trip is None or fleet.rows.trips[refusal.trip]


def test_calls_that_pass_a_limit_only_together_are_not_told_to_wait(fleet_with):
    fleet = fleet_with("name: money, signal: spend, limit: 5")

    refusal = ask_together(fleet, {"cost": 3}, {"cost": 3})

    assert (refusal.reason, refusal.retry_after_seconds, fleet.trip()) == ("capped", None, None)
    assert fleet.verdict(cost=5) == "allowed"
    assert ask_together(fleet, {"cost": 0}, {"cost": 3}).reason == "reserved"


def test_an_approval_is_used_only_once_all_the_calls_pass(fleet_with):
    fleet, calls = fleet_with(HOLD_WIRES), [{"action": "wire", "args": to} for to in ("acme", "globex")]

    approve(fleet, ask_together(fleet, *calls))
    approve(fleet, ask_together(fleet, *calls))

    assert len(ask_together(fleet, *calls).items) == 2
    assert ask_together(fleet, *calls).reason == "held"


def test_one_approval_does_not_admit_the_same_call_twice(fleet_with):
    fleet = fleet_with(HOLD_WIRES)
    approve(fleet, ask_together(fleet, "wire", "wire"))

    assert "one at a time" in ask_together(fleet, "wire", "wire").detail
    assert len(ask_together(fleet, "wire").items) == 1


def test_more_calls_than_a_probe_has_slots_take_none(fleet_with):
    fleet = fleet_with(COUNT)
    fleet.probe(fleet.pause(), actions=2)

    assert ask_together(fleet, "a", "b", "c").reason == "half_open"
    assert fleet.trip().probe.slots_left == 2


def test_a_call_whose_result_never_comes_keeps_its_estimate_and_fails_no_probe(fleet_with):
    fleet = fleet_with("name: money, signal: spend, limit: 5", "name: errors, signal: errors, limit: 0")
    trip = fleet.probe(fleet.pause()).trip

    ask_together(fleet, {"cost": 2})
    fleet.wait(minutes=6)

    assert (fleet.trip().id, fleet.trip().state, fleet.used("money")) == (trip.id, "half_open", 2)


@pytest.mark.parametrize(
    ("pinned", "texts"),
    [
        ("", ()),
        ("Be brief.", ("Be brief.",)),
        ("[{text: A}, {match: {agent: other}, text: B}, {match: {agent: b*}, text: C}]", ("A", "C")),
        ("[{unless: {agent: bot}, text: A}]", ()),
    ],
)
def test_pinned_texts_are_those_that_match(fleet_with, pinned, texts):
    assert ask_together(fleet_with(COUNT, pinned=pinned), "chat").pinned == texts


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("pinned: [{match: {agent: bot}}]", 'needs "text"'),
        ("pinned: [{txet: Hello}]", 'Did you mean "text"'),
        (f"pinned: {'x' * 10_001}", "at most 10,000"),
        ("tell_model: maybe", "true or false"),
    ],
    ids=["no text", "misspelt", "long", "not a flag"],
)
def test_a_mistake_in_them_is_named(line, complaint):
    with pytest.raises(PolicyError, match=complaint):
        parse_policy(f"{line}\nrules: []")
