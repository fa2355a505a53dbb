from decimal import Decimal

import pytest

from breaker.engine.errors import Conflict, Invalid

BUDGET = "name: budget, signal: spend, limit: 10"


def refused_at(fleet, spent, asked):
    fleet.act(cost=spent)
    assert fleet.verdict(cost=asked) == "open"
    return fleet


@pytest.mark.parametrize("verb", ["probe", "reauthorize"])
@pytest.mark.parametrize("grant", [None, "1.5"])
def test_resuming_without_room_says_what_is_needed(fleet_with, verb, grant):
    fleet = refused_at(fleet_with(BUDGET), spent=9, asked=3)

    with pytest.raises(Conflict) as refusal:
        getattr(fleet, verb)(grant=grant)

    assert (refusal.value.code, refusal.value.extra["needed"]) == ("no_room", {"budget": "2"})
    assert fleet.trip().state == "open"


def test_a_grant_adds_exactly_its_room(fleet_with):
    fleet = refused_at(fleet_with(BUDGET), spent=9, asked=3)
    fleet.reauthorize(grant=2)
    fleet.act(cost=3)

    assert fleet.verdict(cost="0.01") == "open"


def test_a_grant_of_zero_resumes_only_within_the_limit(fleet_with):
    fleet = refused_at(fleet_with(BUDGET), spent=9, asked=3)
    fleet.reauthorize(grant=0)
    fleet.report(cost=2)

    with pytest.raises(Conflict, match=r"\$1\.00"):
        fleet.reauthorize(grant=0)


def test_no_grant_is_needed_once_the_window_has_moved_on(fleet_with):
    fleet = refused_at(fleet_with(BUDGET + ", window: day"), spent=9, asked=3)
    fleet.wait(days=1)

    assert fleet.verdict() == "open"
    assert fleet.reauthorize().trip.state == "closed"


def test_a_days_grant_ends_with_the_day(fleet_with):
    fleet = refused_at(fleet_with(BUDGET + ", window: day"), spent=9, asked=3)
    fleet.reauthorize(grant=50)
    fleet.wait(days=1)

    assert fleet.verdict(cost=11) == "open"


def test_what_a_grant_paid_for_stays_paid_for_until_it_leaves_the_window(fleet_with):
    fleet = refused_at(fleet_with(BUDGET + ", window: 1h"), spent=10, asked=1)
    fleet.reauthorize(grant=20)
    fleet.wait(minutes=50)
    fleet.act(cost=15)

    fleet.wait(minutes=15)  # the grant has ended, and its unused 5 with it
    assert (fleet.used("budget"), fleet.reading("budget").granted) == (15, 15)
    assert fleet.act(cost=10).stops == []

    fleet.wait(minutes=50)
    assert (fleet.used("budget"), fleet.reading("budget").granted) == (10, 0)


def test_a_correction_takes_back_what_the_grant_paid_for(fleet_with):
    fleet = refused_at(fleet_with(BUDGET + ", window: 1h"), spent=10, asked=1)
    fleet.reauthorize(grant=5)
    fleet.wait(minutes=30)
    permit = fleet.ask(cost=5, ttl=1)
    fleet.wait(seconds=2)
    fleet.wait(minutes=35)

    fleet.settle(permit, cost=1)

    assert fleet.reading("budget").granted == 1


def test_a_grant_for_one_action_is_good_once(fleet_with):
    fleet = fleet_with("name: big, signal: amounts.refund, limit: 500, window: action")
    assert fleet.verdict(amounts={"refund": 700}) == "open"
    fleet.reauthorize(grant=200)

    assert fleet.act(amounts={"refund": 100}).stops == []
    assert fleet.act(amounts={"refund": 700}).stops == []
    assert fleet.verdict(amounts={"refund": 700}) == "open"


BIG = "name: big, signal: amounts.money, limit: 500, window: action"
WIRE = {"action": "wire", "args": {"to": "a"}, "amounts": {"money": 600}}


@pytest.mark.parametrize("change", [{"args": {"to": "b"}}, {"amounts": {"money": 601}}, {"run": "other"}])
@pytest.mark.parametrize("way", ["ask", "report"])
def test_a_grant_for_one_action_pays_for_no_other(fleet_with, change, way):
    fleet = fleet_with(BIG)
    fleet.ask(**WIRE)
    fleet.reauthorize(grant=1000)

    getattr(fleet, way)(**WIRE | change)

    assert fleet.trip().rule == "big"


def test_a_grant_for_one_action_lapses_unless_it_was_used(fleet_with):
    unused, used = fleet_with(BIG), fleet_with(BIG)
    for fleet in (unused, used):
        fleet.ask(**WIRE)
        fleet.reauthorize(grant=100)
    permit = used.ask(**WIRE, ttl=7200)
    for fleet in (unused, used):
        fleet.wait(minutes=61)

    assert unused.verdict(**WIRE) == "open"
    assert used.settle(permit).stops == []


def test_an_action_that_a_probe_let_through_needs_no_second_grant(fleet_with):
    fleet = fleet_with(BIG)
    fleet.ask(**WIRE)
    fleet.probe(grant=100, actions=1)
    fleet.act(**WIRE)

    assert fleet.reauthorize().trip.state == "closed"
    assert fleet.verdict(**WIRE) == "open"


def test_a_grant_admits_nothing_when_no_ask_was_refused(fleet_with):
    fleet = fleet_with(BIG)
    fleet.report(**WIRE)

    assert fleet.reauthorize(grant=100).trip.granted == {}
    assert fleet.verdict(**WIRE) == "open"


def test_a_number_never_turns_dollars_into_tokens(fleet_with):
    fleet = fleet_with(BUDGET, "name: tokens, signal: tokens, limit: 100")
    fleet.report(cost=11, tokens=101)

    with pytest.raises(Conflict) as refusal:
        fleet.reauthorize(grant=1000)

    assert refusal.value.extra["needed"] == {"budget": "1", "tokens": "1"}
    assert fleet.reauthorize(grant={"budget": 1, "tokens": 50}).trip.granted == {"budget": 1, "tokens": 50}


def test_a_grant_for_an_unknown_rule_is_refused(fleet_with):
    fleet = refused_at(fleet_with(BUDGET), spent=9, asked=3)

    with pytest.raises(Invalid, match="bugdet"):
        fleet.reauthorize(grant={"bugdet": 5})


def test_a_grant_survives_a_rename_and_a_probe(fleet_with):
    fleet = refused_at(fleet_with(BUDGET), spent=9, asked=3)
    fleet.probe(grant="2.5")
    fleet.set_policy("name: renamed, signal: spend, limit: 10")
    fleet.reauthorize()

    assert fleet.reading("renamed").granted == Decimal("2.5")


def test_a_renamed_rules_grant_does_not_raise_another_limit_on_its_meter(fleet_with):
    hard = "name: hard, signal: spend, limit: 10, approvals: 2"
    fleet = fleet_with("name: soft, signal: spend, limit: 1", hard)
    fleet.ask(cost=2)
    fleet.reauthorize(grant=100)

    fleet.set_policy("name: renamed, signal: spend, limit: 1", hard)

    assert fleet.verdict(cost=5) == "allowed"
    assert fleet.ask(cost=11).rule == "hard"
