"""A decision works as it is offered, counts once between colleagues, and says what came of it."""

import re
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from breaker.engine.commands import Actor
from breaker.store import kills
from breaker.store.models import AuditEntry, TripRow
from tests.support.forms import Page
from tests.support.stored import StoredFleet

BUDGET = "name: budget, signal: spend, limit: 10"
FAILING = "name: failing, signal: errors, limit: 0"
GRANT = f"grant-{b'budget'.hex()}"


def opened(client, path):
    """Loads the page now. The function presses one of its buttons later."""
    page = Page(path, client.get(path).text)

    def press(text, **typed):
        button = page.button(text)
        return client.post(button.action, button.fields(reason="fixed", **typed), follow=True)

    return press


def page_of(trip_id):
    return f"/trips/{trip_id}/"


def logged(kind):
    return AuditEntry.objects.filter(kind=kind).count()


@pytest.fixture
def ana(client_as):
    return client_as("operator", "ana")


@pytest.fixture
def ben(client_as):
    return client_as("operator", "ben")


def test_two_operators_with_the_same_prefilled_grant_give_it_once(server, open_console):
    fleet = server.fleet(BUDGET)
    fleet.report(cost=9)
    trip = fleet.ask(cost=2).trip
    first, second = (open_console(server, one).go(page_of(trip)) for one in (server.operator, server.admin))
    first.sees("$11.00 leaves $12.00 of room")
    first.check()

    first.page.get_by_label("Reason").fill("Month end")
    first.press_twice("Probe bot")
    for _ in range(3):
        fleet.act(cost=2)
    first.sees("3 of 3 actions passed")
    expect(first.page.get_by_label("Grant on budget")).to_have_value("")
    second.sees("ana granted $11.00 on budget")
    second.page.get_by_label("Reason").fill("Month end")
    second.press("Re-authorize bot")

    assert server.admin.get(f"trips/{trip}").granted == {"budget": "11"}
    first.sees("Re-authorized by root")
    expect(first.page.locator("#decide")).to_be_hidden()
    first.check()


def test_a_group_offers_its_grant_and_shows_the_first_persons_terms(server, open_console):
    fleet = server.fleet(f"{FAILING}, approvals: 2", BUDGET)
    for agent, cost in (("a", 1), ("b", 8), ("b", 3)):
        fleet.report(agent, cost=cost, outcome="error")
    path = f"/trips/group/?fleet={fleet.name}&rule=failing"
    first, second = (open_console(server, one).go(path) for one in (server.operator, server.admin))

    first.sees("It goes to 1 of these trips")
    first.page.get_by_label("Reason").fill("The outage is over")
    first.press_twice("Re-authorize 2 trips")
    second.sees("ana asked to re-authorize agent b, granting $21.00 on budget")
    second.check()
    for _ in range(2):
        second.page.get_by_label("Reason").fill("Agreed")
        second.press("Approve ana’s request")
        second.sees("Re-authorized 1 trip")
        second.go(path)

    assert [fleet.ask(agent, cost=3).allowed for agent in "ab"] == [True, True]


def test_a_new_trip_tells_how_the_probe_came_to_an_end(server, open_console):
    fleet, console = server.fleet(FAILING, BUDGET), open_console(server, server.operator)
    fleet.act(outcome="error")
    server.admin.probe(fleet.ask().trip).expect(200)

    refusal = fleet.ask(cost=11).expect(423)
    assert (refusal.rule, "$11" in refusal.detail) == ("budget", True)
    console.go(page_of(refusal.trip)).sees("The last probe failed")
    expect(console.page.locator(".lead")).to_contain_text("$11")
    console.check()

    console.page.get_by_label("Reason").fill("Once more")
    console.press("Probe bot")
    console.press_twice("End the probe")
    console.sees("ana ended the last probe")
    console.sees("Stopped, probe ended")
    console.does_not_see("Paused")
    console.check()
    console.press("See that probe")
    console.sees("ana ended the probe.")
    console.does_not_see(re.compile("(The|last) probe failed|Probe failed"))
    expect(console.page.locator("#trip-record")).not_to_contain_text("failed")


def test_a_release_says_when_another_kill_keeps_the_work_stopped(server, open_console):
    fleet, console = server.fleet(), open_console(server, server.operator)
    narrow, wide = server.operator.kill(fleet, subject="agent:bot"), server.admin.kill(fleet)

    console.go(f"/kills/{wide}/release/").sees("unless something below also stops it")
    console.go(f"/kills/{narrow}/release/").sees("Nothing resumes yet")
    console.does_not_see("may act again")
    console.check()
    console.page.get_by_label("Reason").fill("Safe")
    console.press("Release the kill")

    console.sees("root's kill covers the same work")
    server.admin.release(wide).expect(200)


@pytest.mark.parametrize(
    ("rule", "before", "step", "way"),
    [
        ("signal: spend, limit: 10", {"cost": 9}, {"cost": 2}, "report"),
        ("signal: spend, limit: 10", {"cost": 9}, {"cost": 2}, "ask"),
        ("signal: spend, limit: 200, window: day", {"cost": 200}, {"cost": "0.003"}, "ask"),
        ("signal: spend, limit: 1", {"cost": 0}, {"cost": 70}, "ask"),
        ("signal: tokens, limit: 1005", {"tokens": 1000}, {"tokens": 7}, "report"),
        ("signal: amounts.refund, limit: 0", {"cost": 0}, {"amounts": {"refund": 5}}, "report"),
        (
            "signal: amounts.refund, limit: 500, window: action",
            {"cost": 0},
            {"amounts": {"refund": 700}},
            "ask",
        ),
    ],
)
@pytest.mark.parametrize("in_group", [False, True])
def test_the_default_probe_passes_on_the_default_grant(ana, rule, before, step, way, in_group):
    fleet = StoredFleet(f"name: budget, {rule}")
    fleet.report(**before)
    getattr(fleet, way)(**step)
    trip_id = TripRow.objects.get().id

    opened(ana, "/trips/group/?fleet=main&rule=budget" if in_group else page_of(trip_id))("Probe")
    for _ in range(TripRow.objects.get().trip.probe.size):
        fleet.post({"id": fleet.ask(**step).id})

    assert TripRow.objects.get().trip.probe.verdict == "passed"


def test_work_in_flight_does_not_eat_the_suggested_room(ana):
    fleet = StoredFleet(BUDGET)
    flying = fleet.ask(cost=9)
    fleet.report(cost=10)
    opened(ana, page_of(fleet.ask(cost="0.1").trip))("Re-authorize")
    fleet.post({"id": flying.id})

    assert fleet.ask(cost=1).id


@pytest.mark.parametrize(
    ("signal", "field", "shown"), [("spend", "cost", "$2,000.00"), ("tokens", "tokens", "2,000")]
)
def test_a_grant_is_shown_in_its_budgets_unit(ana, ben, signal, field, shown):
    fleet = StoredFleet(f"name: budget, signal: {signal}, limit: 10, approvals: 2")
    path = page_of(fleet.report(**{field: 11}).stops[0].trip)

    assert f"granting {shown} on budget" in opened(ana, path)("Re-authorize", **{GRANT: "2000"}).text
    assert f"· granted {shown} on budget" in opened(ben, path)("Approve").text


def test_one_runaway_action_does_not_suggest_a_fortune(ana):
    trip_id = StoredFleet(BUDGET).report(cost=5000).stops[0].trip

    assert (
        "$5,010.00 leaves $20.00 of room. It needs at least $4,990.00 to resume."
        in ana.get(page_of(trip_id)).text
    )


@pytest.mark.parametrize("in_group", [False, True])
@pytest.mark.parametrize(("verb", "kind"), [("Probe", "probe_started"), ("Re-authorize", "reauthorized")])
def test_a_colleagues_identical_decision_does_nothing_more(ana, ben, in_group, verb, kind):
    fleet = StoredFleet(BUDGET)
    trip_id = fleet.report(cost=11).stops[0].trip
    path = "/trips/group/?fleet=main&rule=budget" if in_group else page_of(trip_id)
    first, second = opened(ana, path), opened(ben, path)
    first(verb)
    fleet.report_all([{}] * 3)  # a probe has passed by the time the second person taps

    response = second(verb)

    assert response.status_code == 200 and "already done, on the same terms" in response.text
    assert (logged(kind), TripRow.objects.get().trip.granted) == (1, {"budget": 21})


@pytest.mark.parametrize("verb", ["Probe", "Re-authorize"])
def test_a_different_grant_is_shown_the_first_and_adds_nothing(ana, ben, verb):
    path = page_of(StoredFleet(BUDGET).report(cost=11).stops[0].trip)
    first, second = opened(ana, path), opened(ben, path)
    first(verb)

    response = second("Re-authorize", **{GRANT: "50"})

    assert response.status_code == 409 and "ana granted $21.00 on budget" in response.text
    assert TripRow.objects.get().trip.granted == {"budget": 21}


def test_someone_who_has_seen_a_grant_may_add_the_same_again(ana):
    path = page_of(StoredFleet(BUDGET).report(cost=11).stops[0].trip)
    opened(ana, path)("Probe", **{GRANT: "2.5"})
    opened(ana, path)("Re-authorize", **{GRANT: "2.5"})

    assert TripRow.objects.get().trip.granted == {"budget": Decimal(5)}


def test_a_repeated_resume_is_no_success_once_it_has_tripped_again(ana, ben):
    fleet = StoredFleet(FAILING)
    path = page_of(fleet.report(error="boom").stops[0].trip)
    first, second = opened(ana, path), opened(ben, path)
    first("Re-authorize")
    fleet.report(error="boom")

    assert second("Re-authorize").status_code == 409
    assert fleet.ask().reason == "open"


def test_a_third_approval_and_a_second_release_show_the_success(ana, ben, client_as):
    path = page_of(StoredFleet(f"{FAILING}, approvals: 2").report(error="boom").stops[0].trip)
    opened(client_as("admin"), path)("Probe")
    release = f"/kills/{kills.engage(Actor('monitor'))[0].id}/release/"

    for page, button, kind in ((path, "Approve", "probe_started"), (release, "Release", "released")):
        first, second = opened(ana, page), opened(ben, page)
        first(button)
        response = second(button)
        assert (response.status_code, "already" in response.text, logged(kind)) == (200, True, 1)
