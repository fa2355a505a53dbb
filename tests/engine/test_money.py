from decimal import Decimal

import pytest

from breaker.engine import clock
from breaker.engine.errors import Conflict, Forbidden

GPT = {"model": "gpt-4o", "input": 9, "cached": 4, "output": 2}
BUDGET = "name: budget, signal: spend, limit: 1"


def test_open_permits_hold_their_estimates_and_trip_nothing(fleet_with):
    fleet = fleet_with(BUDGET)
    answers = [fleet.verdict(cost="0.30") for _ in range(20)]

    assert answers == ["allowed"] * 3 + ["reserved"] * 17
    assert fleet.ask(cost="0.30").status == 429
    assert fleet.trip() is None


def test_three_tenths_make_exactly_the_budget(fleet_with):
    fleet = fleet_with("name: budget, signal: spend, limit: 0.3")

    assert [fleet.act(cost=0.1).stops for _ in range(3)] == [[], [], []]
    assert fleet.verdict(cost="0.000000001") == "open"


def test_room_comes_back_when_the_real_cost_is_lower(fleet_with):
    fleet = fleet_with(BUDGET)
    for permit in [fleet.ask(cost="0.10") for _ in range(10)]:
        fleet.settle(permit, cost="0.01")

    assert (fleet.used("budget"), fleet.reading("budget").reserved) == (Decimal("0.1"), 0)
    assert fleet.verdict(cost="0.9") == "allowed"


def test_a_real_cost_above_the_limit_trips_at_the_report(fleet_with):
    fleet = fleet_with(BUDGET)

    assert [stop.rule for stop in fleet.settle(fleet.ask(cost="0.1"), cost=2).stops] == ["budget"]


def test_a_reservation_outlasts_the_window(fleet_with):
    fleet = fleet_with(BUDGET + ", window: 10s")
    permit = fleet.ask(cost="0.8")
    fleet.wait(minutes=1)

    assert fleet.verdict(cost="0.8") == "reserved"
    fleet.settle(permit)
    assert fleet.used("budget") == Decimal("0.8")


def test_a_lost_permit_is_charged_is_no_error_and_can_be_corrected(fleet_with):
    fleet = fleet_with(BUDGET, "name: errors, signal: errors, limit: 0")
    permit = fleet.ask(cost="0.8", ttl=10)
    fleet.wait(seconds=11)
    assert (fleet.used("budget"), fleet.trip()) == (Decimal("0.8"), None)

    fleet.settle(permit, cost="0.2")

    assert fleet.used("budget") == fleet.rows.subjects["fleet"].totals.spend == Decimal("0.2")


def test_correcting_yesterdays_lost_permit_leaves_today_alone(fleet_with):
    fleet = fleet_with(BUDGET + ", window: day")
    permit = fleet.ask(cost="0.8", ttl=10)
    fleet.wait(days=1)
    fleet.act(cost="0.5")

    fleet.settle(permit, cost="0.1")

    assert fleet.used("budget") == Decimal("0.5")


@pytest.mark.parametrize(("figures", "charged"), [({}, 0), ({"cost": "0.1"}, Decimal("0.1"))])
def test_cancelling_is_free_only_without_figures(fleet_with, figures, charged):
    fleet = fleet_with(BUDGET)
    fleet.settle(fleet.ask(cost="0.8"), outcome="cancelled", **figures)

    assert (fleet.used("budget"), fleet.reading("budget").reserved) == (charged, 0)


def test_a_quantity_left_out_of_a_report_stays_at_its_estimate(fleet_with):
    fleet = fleet_with(BUDGET, *(f"name: {n}, signal: amounts.{n}, limit: 99" for n in ("rows", "mails")))
    fleet.settle(fleet.ask(cost="0.4", amounts={"rows": 5, "mails": 2}), amounts={"rows": 7})

    assert [fleet.used(rule) for rule in ("budget", "rows", "mails")] == [Decimal("0.4"), 7, 2]


def test_a_report_sent_again_counts_once_and_the_first_wins(fleet_with):
    fleet = fleet_with(BUDGET)
    permit = fleet.ask(cost="0.5")
    unasked = {"id": "u", "agent": "bot", "action": "work", "cost": "0.25"}

    receipt = fleet.post({"id": permit.id, "cost": "0.1"}, unasked, {"id": permit.id}, unasked, {"id": "?"})

    assert (receipt.recorded, receipt.duplicates, receipt.unknown) == (2, 2, ["?"])
    assert fleet.used("budget") == Decimal("0.35")


def test_an_ask_sent_again_gets_its_permit_until_something_changes(fleet_with):
    fleet = fleet_with(BUDGET)
    permit = fleet.ask(id="x", cost="0.6")
    again = fleet.ask(id="x", cost="0.60")
    assert (again.id, again.expires_at) == (permit.id, permit.expires_at)
    assert fleet.reading("budget").reserved == Decimal("0.6")
    with pytest.raises(Conflict, match="different ask"):
        fleet.ask(id="x", cost="0.6", args={"other": 1})

    trip = fleet.pause()
    assert fleet.verdict(id="x", cost="0.6") == "open"
    fleet.probe(trip)
    assert fleet.verdict(id="x", cost="0.6") == "half_open"
    fleet.reauthorize(trip)
    fleet.settle(permit)
    with pytest.raises(Conflict, match="already settled"):
        fleet.ask(id="x", cost="0.6")


def test_a_refused_ask_counts_nowhere_and_keeps_its_id_free(fleet_with):
    fleet = fleet_with(BUDGET + ", effect: cap", "name: steps, signal: actions, limit: 9")

    assert fleet.verdict(id="x", cost=2) == "capped"
    assert fleet.verdict(id="x", cost=1) == "allowed"
    assert fleet.used("steps") == 1


def test_a_limit_of_zero_allows_only_what_is_free(fleet_with):
    fleet = fleet_with("name: budget, signal: spend, limit: 0")

    assert [fleet.verdict(cost=cost) for cost in (0, "0.000000001")] == ["allowed", "open"]


def test_prices_come_from_the_policy_then_the_table_then_the_fallback(fleet_with):
    fleet = fleet_with("name: b, signal: spend, limit: 999", prices='{"gpt-4o-mini": {input: 1, output: 2}}')
    models = {"own": "openai:GPT-4o-mini", "listed": "gpt-4o", "unknown": "made-up-9000"}
    for name, model in models.items():
        fleet.report(name, id=name, kind="model", usage={"model": model, "input": 10**6, "cached": 400_000})

    charged = {
        name: (fleet.used("b", f"agent:{name}"), fleet.rows.actions[name].fallback_price) for name in models
    }
    assert charged == {"own": (1, False), "listed": (2, False), "unknown": (10, True)}


def test_a_model_call_with_no_figures_costs_the_default(fleet_with):
    fleet = fleet_with(BUDGET, default_cost="0.02")
    fleet.act(kind="model")
    fleet.act(kind="tool")

    assert fleet.used("budget") == Decimal("0.02")


def test_the_new_day_comes_from_the_clock_in_the_fleets_time_zone(fleet_with):
    fleet = fleet_with(BUDGET + ", window: day, effect: cap", timezone="Asia/Tokyo")
    fleet.act(cost=1)  # at 21:00 in Tokyo

    assert fleet.ask(cost=1).retry_after_seconds == 3 * 3600
    fleet.now += 3 * clock.HOUR
    assert fleet.verdict(cost=1) == "allowed"


def test_spent_money_stays_spent_through_a_rename_and_a_resume(fleet_with):
    fleet = fleet_with(BUDGET)
    fleet.act(cost="0.9")
    fleet.set_policy("name: renamed, signal: spend, limit: 2, approvals: 1")
    fleet.reauthorize(fleet.pause())

    assert fleet.used("renamed") == Decimal("0.9")


def test_two_rules_on_one_meter_count_once(fleet_with):
    fleet = fleet_with(BUDGET + ", effect: warn", "name: hard, signal: spend, limit: 5")
    fleet.act(cost=2)

    assert (fleet.used("budget"), fleet.used("hard"), fleet.trip()) == (2, 2, None)


def test_a_required_quantity_cannot_be_left_out(fleet_with):
    fleet = fleet_with("name: r, signal: amounts.refund, match: {action: refund}, required: true, limit: 5")

    assert fleet.ask(action="refund").status == 403
    assert fleet.verdict(action="refund", amounts={"refund": 0}) == fleet.verdict() == "allowed"


def test_a_cap_says_whether_waiting_can_help(fleet_with):
    fleet = fleet_with(BUDGET + ", window: 1m, effect: cap")
    fleet.act(cost="0.7")
    assert fleet.ask(cost="1.1").status == 403

    fleet.wait(seconds=fleet.ask(cost="0.5").retry_after_seconds)

    assert fleet.verdict(cost="0.5") == "allowed"


def test_a_late_report_lands_in_its_own_window(fleet_with):
    fleet = fleet_with(BUDGET + ", window: 1h")
    fleet.report(cost=5, at=clock.rfc3339(fleet.now - 2 * clock.HOUR))
    fleet.report(cost="0.5", at=clock.rfc3339(fleet.now + clock.DAY))
    assert fleet.used("budget") == Decimal("0.5")

    fleet.wait(minutes=62)

    assert fleet.used("budget") == 0


def test_a_pinned_token_cannot_settle_for_another_agent_and_nothing_is_kept(fleet_with):
    fleet = fleet_with(BUDGET)
    permit = fleet.ask("other", cost="0.5")

    with pytest.raises(Forbidden):
        fleet.post({"action": "work", "cost": 1}, {"id": permit.id, "cost": 0}, pinned="bot")

    assert fleet.rows.subjects["agent:bot"] is None
    assert fleet.reading("budget", "agent:other").reserved == Decimal("0.5")


@pytest.mark.parametrize("signal", ["spend", "tokens"])
def test_a_model_call_with_no_estimate_needs_some_room(fleet_with, signal):
    fleet = fleet_with(f"name: b, signal: {signal}, limit: 10, window: day, effect: cap")
    permit = fleet.ask(cost=10, tokens=10)
    assert [fleet.verdict(kind=kind) for kind in ("model", "tool")] == ["reserved", "allowed"]

    fleet.settle(permit)
    refusal = fleet.ask(kind="model")
    assert "leaves no room for a model call with no estimate" in refusal.detail
    assert refusal.retry_after_seconds == 12 * 3600
    assert fleet.verdict("other", kind="model") == "allowed"


def test_a_budget_of_zero_trips_at_a_model_call_and_needs_a_grant(fleet_with):
    fleet = fleet_with("name: b, signal: spend, limit: 0")
    assert fleet.verdict(kind="model", cost=0) == "allowed"
    assert fleet.verdict(kind="model") == "open"

    with pytest.raises(Conflict, match="would trip again"):
        fleet.reauthorize()
    fleet.reauthorize(grant=1)
    assert fleet.verdict(kind="model") == "allowed"


def test_only_what_is_known_to_be_free_passes_a_spent_cap(fleet_with):
    fleet = fleet_with(BUDGET + ", effect: cap", prices='{"local-*": {input: 0, output: 0}}')
    fleet.report(cost=5)

    assert fleet.verdict(cost=0) == "allowed"
    assert fleet.verdict(kind="model", usage={"model": "local-8b", "input": 9}) == "allowed"
    assert fleet.verdict(kind="model", usage={"model": "gpt-4o", "input": 9}) == "capped"
    assert fleet.verdict(kind="model") == fleet.verdict(kind="tool") == "capped"


@pytest.mark.parametrize(
    ("named", "pinned"),
    [
        ({"agent": "other", "action": "work"}, None),
        ({"agent": "bot", "action": "play"}, None),
        ({"agent": "other"}, None),
        ({"action": "play"}, None),
        ({"action": "work"}, "other"),
    ],
)
@pytest.mark.parametrize("shared_id", ["call_1", "x" * 200])
def test_a_report_of_another_action_under_a_permits_id_counts_apart_and_once(
    fleet_with, named, pinned, shared_id
):
    fleet = fleet_with("name: b, signal: spend, per: fleet, limit: 99")
    permit = fleet.ask(id=shared_id, cost=1)
    colliding = {"id": shared_id, "cost": 2, **named}

    assert fleet.post(colliding, pinned=pinned).recorded == 1
    assert fleet.rows.actions[shared_id].state == "open"
    assert fleet.settle(permit, agent="Bot", action="work", cost=50).recorded == 1
    assert fleet.post(colliding, pinned=pinned).duplicates == 1
    assert fleet.used("b", "fleet") == 52


@pytest.mark.parametrize(
    ("asked", "reported", "counts", "estimated"),
    [
        ({"cost": 1}, {}, (0, 0, 0), True),
        ({"cost": 1}, {"cost": 2}, (0, 0, 0), False),
        ({}, {}, (0, 0, 0), True),
        ({"usage": GPT}, {}, (9, 4, 2), True),
        ({"usage": GPT}, {"cost": 0, "tokens": 0}, (0, 0, 0), False),
        ({"usage": GPT}, {"outcome": "cancelled"}, (0, 0, 0), False),
        ({"usage": GPT}, {"usage": GPT | {"output": 7}}, (9, 4, 7), False),
        ({}, {"usage": GPT | {"estimated": True}}, (9, 4, 2), True),
        ({}, {"usage": GPT | {"model": "made-up"}}, (9, 4, 2), True),
        ({}, {"usage": GPT | {"model": "made-up", "cost": 1}}, (9, 4, 2), False),
    ],
)
def test_an_action_keeps_its_counts_and_whether_its_cost_is_estimated(
    fleet_with, asked, reported, counts, estimated
):
    fleet = fleet_with(BUDGET, default_cost="0.02")
    fleet.settle(fleet.ask(id="x", kind="model", **asked), **reported)

    action = fleet.rows.actions["x"]
    assert ((action.input, action.cached, action.output), action.estimated) == (counts, estimated)
