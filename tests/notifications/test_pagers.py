"""One stop or hold is one incident, and its end resolves it. Each fixed address is redirected first."""

import re

import pytest
from apprise.plugins import N_MGR, opsgenie, pagerduty

from breaker.engine import clock
from breaker.engine.commands import Acknowledge, ApproveHold, DenyHold, Reauthorize, StartProbe
from breaker.engine.state.holds import HOLD_LASTS
from breaker.jobs.notifications import reminders
from breaker.jobs.notifications.trial import send_test
from breaker.store import channels, decisions, kills, ledger, links
from breaker.store.models import Channel, TripRow
from breaker.store.models.channels import PAGERS
from tests.notifications.helpers import ANA, deliver
from tests.support.stored import StoredFleet


def at_pagerduty(request):
    assert request.json["routing_key"] == "route"
    steps = {"trigger": "open", "acknowledge": "acknowledge", "resolve": "resolve"}
    return steps[request.json["event_action"]], request.json["dedup_key"]


def at_splunk(request):
    steps = {"CRITICAL": "open", "ACKNOWLEDGEMENT": "acknowledge", "RECOVERY": "resolve"}
    return steps[request.json["message_type"]], request.json["entity_id"]


def at_signl4(request):
    steps = {"new": "open", "acknowledged": "acknowledge", "resolved": "resolve"}
    return steps[request.json["X-S4-Status"]], request.json["X-S4-ExternalID"]


def at_pagertree(request):
    steps = {"create": "open", "acknowledge": "acknowledge", "resolve": "resolve"}
    return steps[request.json["event_type"]], request.json["id"]


def at_opsgenie(request):
    assert request.headers["Authorization"] == "GenieKey key"
    if found := re.search(r"/([\w-]+)/(acknowledge|close)\?identifierType=alias$", request.path):
        return "resolve" if found[2] == "close" else found[2], found[1]
    return "open", request.json["alias"]


SERVICES = {
    "pagerduty://route@key?dedup=fixed": at_pagerduty,
    "splunk://route@key/fixed": at_splunk,
    "signl4://key": at_signl4,
    "pagertree://int_abcdefghijk": at_pagertree,
    "opsgenie://key": at_opsgenie,
}


@pytest.fixture(autouse=True)
def redirected(monkeypatch, inbox):
    for name in ("splunk", "signl4", "pagertree"):
        monkeypatch.setattr(N_MGR[name], "notify_url", inbox.url)
    for addresses in (pagerduty.PAGERDUTY_API_LOOKUP, opsgenie.OPSGENIE_API_LOOKUP):
        for region in addresses:
            monkeypatch.setitem(addresses, region, inbox.url)
    inbox.answer = b'{"requestId": "1"}'


@pytest.fixture
def fleet(transactional_db, wait):
    return StoredFleet(
        "name: failing, signal: errors, limit: 0",
        "name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold",
    )


@pytest.fixture(params=SERVICES)
def paged(request, fleet, inbox):
    """Delivers, and gives each step so far with the number of its incident."""
    channels.create(fleet.row, request.param, ANA)

    def paged():
        deliver()
        assert channels.warnings() == []
        steps = [SERVICES[request.param](one) for one in inbox.received]
        keys = list(dict.fromkeys(key for _, key in steps))
        return [(step, keys.index(key) + 1) for step, key in steps]

    return paged


def trip_of(agent):
    return TripRow.objects.current().get(subject=f"agent:{agent}").id


def test_each_stop_is_one_incident_until_it_is_reauthorized(fleet, paged, inbox):
    for agent in ("a", "b"):
        fleet.report(agent, error="no")
    assert paged() == [("open", 1), ("open", 2)]
    assert links.trip(trip_of("a")) in inbox.received[0].body.decode()

    decisions.decide(Acknowledge(trip=trip_of("b"), by=ANA))
    decisions.decide(Reauthorize(trip=trip_of("a"), by=ANA, reason="Fixed"))
    fleet.report("a", error="again")
    assert paged()[2:] == [("acknowledge", 2), ("resolve", 1), ("open", 3)]


def test_a_failed_probe_is_the_same_incident(fleet, paged):
    fleet.report(error="no")
    first = trip_of("bot")
    decisions.decide(StartProbe(trip=first, by=ANA, reason="Try it"))
    fleet.post({"id": fleet.ask().id, "error": "still no"})
    assert trip_of("bot") != first
    decisions.decide(Reauthorize(trip=trip_of("bot"), by=ANA, reason="Fixed"))

    assert paged() == [("open", 1), ("acknowledge", 1), ("resolve", 1)]


def test_a_release_resolves_its_own_kill(fleet, paged):
    kills.engage(ANA, fleet.name, "agent:a")
    kill, _ = kills.engage(ANA)
    kills.release(kill.id, ANA, "Over")

    assert paged() == [("open", 1), ("open", 2), ("resolve", 2)]


def test_a_decision_resolves_its_hold(fleet, paged):
    first, second = (fleet.ask(action="wire", args={"to": account}).hold for account in "xy")
    ledger.apply(fleet.name, [DenyHold(hold=second, by=ANA), ApproveHold(hold=first, by=ANA, reason="Due")])

    assert paged() == [("open", 1), ("open", 2), ("resolve", 2), ("resolve", 1)]


def test_a_hold_that_lapses_resolves_its_incident(fleet, paged, monkeypatch):
    fleet.ask(action="wire")
    later = clock.now() + HOLD_LASTS
    monkeypatch.setattr(clock, "now", lambda: later)
    ledger.expire_due()

    assert paged() == [("open", 1), ("resolve", 1)]


def test_a_channel_with_reminders_and_all_events_still_opens_one_incident(fleet, paged, wait):
    Channel.objects.update(events=channels.DEFAULT_EVENTS, remind_minutes=30)
    fleet.report(error="no")
    wait(hours=1)
    reminders.remind()
    decisions.decide(StartProbe(trip=trip_of("bot"), by=ANA, reason="Try it", actions=1))
    fleet.post({"id": fleet.ask().id})

    assert paged() == [("open", 1), ("acknowledge", 1)]


def test_each_test_is_an_incident_of_its_own(paged, wait):
    for _ in range(2):
        assert send_test(Channel.objects.get(), ANA) == ""
        wait(seconds=1)

    assert paged() == [("open", 1), ("open", 2)]


def test_every_pager_is_tested():
    assert {str(N_MGR[url.partition(":")[0]].service_name) for url in SERVICES} == PAGERS
