"""The flows of an incident, in a browser at both widths."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import Server

FAILING = "name: failing, signal: errors, limit: 2, window: 5m"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Now shows every fleet, and one test kills them all."""
    with Server(tmp_path_factory.mktemp("console")) as running:
        yield running


@pytest.fixture(autouse=True)
def _resume_everything(server):
    yield
    for trip in server.admin.get("trips", limit=1000).results:
        if trip["state"] in ("open", "half_open"):
            for person in (server.admin, server.operator):
                person.reauthorize(trip["id"], grant=100)
    for kill in server.admin.get("kills").results:
        server.admin.post(f"kills/{kill['id']}/release", {"reason": "done"})


@pytest.fixture
def console(open_console, server):
    return open_console(server, server.operator)


def fail(fleet, agent="billing", **fields):
    for order in range(3):
        fleet.act(agent, "refund", outcome="error", error="502 Bad Gateway", args={"order": order}, **fields)
    return fleet.ask(agent).expect(423).trip


def test_from_trip_to_probe_to_resume_to_kill_to_release(console, server):
    fleet, page = server.fleet(FAILING), console.page
    fleet.act("billing", "chat", kind="model", cost="0.42")
    console.go("/").sees("Nothing is stopped")
    console.check()

    fleet.ask("billing", "export").expect(200)
    fail(fleet, target="stripe", run="ticket-812")
    console.sees("had 3 actions fail")
    expect(page).to_have_title("(1) Now · Breaker")
    console.check()

    console.press("Review trip")
    console.sees("502 Bad Gateway")
    console.sees("1 permit, allowed to finish")
    console.check()
    page.get_by_label("Reason").fill("Stripe is back")
    page.get_by_label("Actions").fill("2")
    console.press("Probe billing")
    console.sees("Waiting for it to ask")

    page.get_by_label("Reason").fill("The probe passed")
    fleet.act("billing", "first_try")
    console.sees("first_try")
    fleet.act("billing", "second_try")
    console.sees("2 of 2 actions passed")
    assert fleet.ask("billing").reason == "open"
    expect(page.get_by_label("Reason")).to_have_value("The probe passed")
    console.check()
    console.press("Re-authorize billing")
    console.sees("Re-authorized by ana")
    assert fleet.ask("billing").allowed
    expect(page).to_have_title("Trip of agent billing · Breaker")

    console.press("Kill")
    console.check()
    console.press("Kill agent billing")
    console.sees(f"ana killed agent billing in fleet {fleet.name}")
    console.sees("2 permits still in flight")
    assert fleet.ask("billing").reason == "killed"
    assert fleet.ask("another").allowed
    console.check()

    console.press("Release this kill…")
    page.get_by_label("Reason").fill("It was a drill")
    console.check()
    console.press("Release the kill")
    console.sees("Nothing is killed")
    assert fleet.ask("billing").allowed
    reasons = [entry["reason"] for entry in fleet.list("audit", actor="ana")]
    assert reasons == ["It was a drill", "", "The probe passed", "Stripe is back"]


def test_kill_release_and_resume_by_keyboard_alone(console, server):
    fleet, keyboard = server.fleet(FAILING), console.page.keyboard
    fail(fleet)

    def give_reason(text):
        console.tab_to(console.page.get_by_label("Reason", exact=True))
        keyboard.type(text)

    console.go("/")
    console.enter("Kill")
    console.enter("Kill all fleets")
    console.sees("ana killed all fleets")
    assert fleet.ask("another").reason == "killed"
    console.enter("Release this kill…")
    give_reason("safe again")
    console.enter("Release the kill")
    console.sees("Nothing is killed")
    assert fleet.ask("billing").reason == "open"

    console.enter(re.compile("^Now"))
    console.enter("Review trip")
    give_reason("fixed")
    console.enter("Re-authorize billing")
    console.sees("Re-authorized by ana")
    assert fleet.ask("billing").allowed


def test_a_kill_is_two_taps_without_javascript(open_console, server):
    fleet = server.fleet()
    console = open_console(server, server.operator, java_script_enabled=False).go("/runs/")
    console.press("Kill")
    console.press(f"Kill fleet {fleet.name}")

    console.sees(f"ana killed fleet {fleet.name}")
    assert fleet.ask().reason == "killed"


def test_an_outage_takes_one_decision(console, server):
    fleet, page = server.fleet(FAILING), console.page
    agents = [f"worker-{number}" for number in range(6)]
    for agent in agents:
        fail(fleet, agent, target="openai")
    fail(fleet, "loner", target="stripe")

    console.go("/").sees("6 agents stopped by “failing”, calling openai")
    console.check()
    console.press("Acknowledge trip")
    console.sees("Acknowledged, still stopped")
    expect(page).to_have_title("(6) Now · Breaker")
    console.check()

    console.press("Review 6 trips")
    page.get_by_label("Reason").fill("The outage is over")
    page.get_by_label("Actions").fill("1")
    console.press("Probe 6 trips")
    console.sees("6 probing")
    for agent in agents[:4]:
        fleet.act(agent)
    fleet.act(agents[4], outcome="error", target="openai")
    console.sees("Stopped, probe failed")
    console.sees("4 passed a probe")
    console.check()

    page.get_by_label("Reason").fill("These passed")
    expect(page.get_by_label("Only those whose probe has passed")).to_be_checked()
    console.press("Re-authorize up to 6 trips")
    console.sees("Re-authorized 4 trips")
    assert [fleet.ask(agent).status for agent in [*agents[:5], "loner"]] == [200] * 4 + [423] * 2


def test_a_stale_decision_shows_the_new_trip_and_keeps_the_reason(console, server):
    fleet, page = server.fleet(FAILING), console.page
    trip = fail(fleet)
    console.go(f"/trips/{trip}/")
    page.get_by_label("Reason").fill("Looks fine to me")
    server.admin.probe(trip).expect(200)
    fleet.act("billing", outcome="error", error="still broken")
    console.sees("Review the new trip")
    expect(console.page.get_by_role("button", name="Re-authorize billing")).to_be_hidden()
    expect(page.get_by_label("Reason")).to_be_visible()
    console.check()

    # A tap may still come before the page has heard the news.
    page.evaluate("document.querySelector('.finished').classList.remove('finished')")
    console.press("Re-authorize billing")
    console.sees("This trip's probe failed")
    console.sees("still broken")
    expect(page.get_by_label("Reason")).to_have_value("Looks fine to me")
    assert fleet.ask("billing").reason == "open"
    console.check(status=409)

    console.press("Re-authorize billing")
    console.sees("Re-authorized by ana")


def test_a_budget_needs_a_grant_and_a_second_person(console, open_console, server):
    fleet = server.fleet("name: budget, signal: spend, limit: 5, window: 24h, approvals: 2")
    page = console.page
    fleet.act("billing", cost=4)
    trip = fleet.ask("billing", cost="2.50").expect(423).trip

    console.go(f"/trips/{trip}/").sees("It needs at least $1.50")
    page.get_by_label("Reason").fill("Month end")
    page.get_by_label("Grant on budget").fill("1")
    console.press("Re-authorize billing")
    console.sees("would trip again at once")
    console.check(status=409)
    page.get_by_label("Grant on budget").fill("$10")
    page.get_by_label("This was a false alarm").check()
    console.press("Re-authorize billing")
    console.sees("Your approval is recorded")
    assert fleet.ask("billing").reason == "open"

    second = open_console(server, server.admin).go(f"/trips/{trip}/")
    second.sees("ana asked to re-authorize, granting $10.00 on budget, as a false alarm")
    second.check()
    second.page.get_by_label("Reason").fill("Agreed")
    second.press("Approve ana’s request")
    console.sees("Re-authorized by ana and root")
    assert fleet.ask("billing", cost=11).allowed

    second.go(f"/trips/?show=false-alarm&fleet={fleet.name}").sees("ana, root")
    second.check()


def test_pausing_by_hand(console, server):
    fleet, page = server.fleet(), console.page
    fleet.act(labels={"customer": "acme"})
    console.go("/trips/").press("Pause something")
    page.get_by_label("Fleet").select_option(fleet.name)
    page.get_by_label("What").select_option("labels")
    page.get_by_label("Name").fill("customer:acme")
    console.check()
    console.press("Pause it")

    console.sees("Paused customer acme")
    assert fleet.ask(labels={"customer": "acme"}).reason == "open"
    assert fleet.ask(labels={"customer": "other"}).allowed

    page.get_by_label("Reason").fill("Trying")
    console.press("Probe acme")
    console.press("End the probe")
    console.sees("ana ended the last probe")
    assert fleet.ask(labels={"customer": "acme"}).reason == "open"
