from importlib import import_module

import pytest
from django.apps import apps

from breaker.engine.commands import ApproveHold, DenyHold
from breaker.jobs.notifications.reminders import remind
from breaker.store import channels, decisions, ledger, links
from tests.notifications.helpers import ANA, deliver, texts
from tests.support.stored import StoredFleet


@pytest.fixture
def hold(shop):
    """Asks for a wire in the shop, and gives its hold."""
    fleet = StoredFleet("name: wires, signal: actions, limit: 0, effect: hold", name="shop")
    return lambda to="account-1": fleet.ask("payments", "wire", args={"to": to}).hold


@pytest.fixture
def told(inbox, wait):
    """What people are told once so much time has passed."""

    def told(**later):
        before = len(inbox.received)
        wait(**later)
        remind()
        wait(seconds=2)
        deliver()
        return texts(inbox)[before:]

    return told


def test_a_hold_and_its_approval_each_send_one_message_with_its_link(shop, inbox, hold, told):
    shop.people(inbox)
    held = hold()
    hold()

    [asking] = told()
    ledger.apply("shop", [ApproveHold(hold=held, by=ANA, reason="it matches")])
    [approved] = told(minutes=1)

    assert asking.startswith("Breaker, shop: agent:payments waits for approval of a call of wire\n")
    assert approved.startswith("Breaker, shop: ana approved a call of wire by agent:payments\n")
    assert all(links.hold(held) in text and "account-1" not in text for text in (asking, approved))


def test_many_holds_are_one_message_and_one_reminder(shop, inbox, hold, told):
    shop.people(inbox, remind_minutes=5)
    for number in range(20):
        hold(number)

    [digest], [reminder] = told(), told(minutes=6)

    assert "20 waiting for approval" in digest and "20 calls still wait for approval" in reminder
    assert links.holds() in digest and links.holds() in reminder


def test_a_hold_is_repeated_until_it_is_decided(shop, inbox, other_inbox, hold, told):
    held = hold()
    shop.people(inbox, events=["held"], remind_minutes=5)
    shop.people(other_inbox, events=["tripped"], remind_minutes=5)

    assert told(minutes=4) == []
    for _ in range(2):
        [reminder] = told(minutes=6)
        assert "still waits for approval" in reminder and links.hold(held) in reminder
    ledger.apply("shop", [DenyHold(hold=held, by=ANA)])

    assert told(minutes=6) == []
    assert other_inbox.received == []


def test_a_trips_reminder_mentions_holds(shop, inbox, hold, told):
    hold()
    decisions.pause("shop", "agent:other", ANA)
    shop.people(inbox, remind_minutes=5)

    [reminder] = told(minutes=6)

    assert "agent:other is still stopped" in reminder and "Also waiting for approval: 1 call." in reminder


def test_a_webhook_gets_the_holds_id_and_link(shop, inbox, hold):
    shop.channel(inbox.url)
    held = hold()
    deliver()

    [event] = (one.json for one in inbox.received)
    assert (event["type"], event["data"]["hold"], event["data"]["url"]) == ("held", held, links.hold(held))


def test_the_upgrade_tells_of_holds_those_who_hear_of_trips(shop, inbox, other_inbox):
    hearing, other = shop.people(inbox, events=["tripped"]), shop.people(other_inbox, events=["killed"])

    import_module("breaker.store.migrations.0010_hold_messages").subscribe(apps, None)

    assert [channels.get(one.id).events for one in (hearing, other)] == [["tripped", "held"], ["killed"]]
