import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breaker.engine.commands import Acknowledge
from breaker.jobs.notifications.escaping import escaped
from breaker.jobs.notifications.reminders import remind
from breaker.store import audit, decisions, kills, links
from breaker.store.audit import verify
from breaker.store.models import Delivery
from tests.notifications.helpers import ANA, deliver, texts


def test_a_message_says_what_tripped_and_why_and_links_to_its_page(shop, inbox, wait):
    shop.people(inbox)
    trip = shop.trip("billing")
    wait(seconds=2)
    deliver()

    [text] = texts(inbox)
    lines = text.split("\n")
    assert lines[0] == "Breaker, shop: agent:billing is stopped"
    assert lines[1].startswith("billing tried a call of ")
    verified = verify.verify()
    assert lines[-2:] == [links.trip(trip), f"Audit head {verified.number}: {verified.head}"]


def test_a_flood_is_one_digest(shop, inbox, wait):
    shop.people(inbox)
    for second in range(6):
        shop.trip(*(f"bot-{second}-{n}" for n in range(100)))
        wait(seconds=1)
        deliver()
    wait(seconds=1)
    deliver()

    [text] = texts(inbox)
    assert text.split("\n")[:2] == [
        "Breaker, shop: 600 stopped",
        '600 stopped (rule "nothing"): agent:bot-0-0, agent:bot-0-1, agent:bot-0-2 and 597 more.',
    ]
    assert not Delivery.objects.pending().exists()


def test_a_flood_that_never_pauses_is_told_of_twice_a_minute(shop, inbox, wait):
    shop.people(inbox)
    told_at = []
    for second in range(1, 46):
        shop.trip(f"bot-{second}")
        wait(seconds=1)
        deliver()
        told_at += [second] * (len(inbox.received) - len(told_at))

    assert told_at == [10, 40]


def test_a_kill_is_never_held_back(shop, inbox, wait):
    shop.people(inbox)
    shop.trip("a")
    wait(seconds=2)
    deliver()
    shop.trip("b")
    kills.engage(ANA, reason="It mails customers.")
    deliver()

    assert texts(inbox)[1].startswith(
        "Breaker, all fleets: ana killed every fleet\nReason: It mails customers."
    )
    assert Delivery.objects.pending().get().subject == "agent:b"


def test_what_failed_is_sent_again_with_what_came_since(shop, inbox, wait):
    shop.people(inbox)
    inbox.status = 500
    shop.trip("a")
    wait(seconds=2)
    deliver()
    inbox.status = 200
    shop.trip("b")
    wait(seconds=2)
    deliver()

    [text] = texts(inbox)
    assert "agent:a, agent:b." in text


def test_a_trip_is_repeated_until_it_is_acknowledged(shop, inbox, wait):
    shop.people(inbox)
    trip = shop.trip()

    def after(minutes):
        wait(minutes=minutes)
        remind()
        remind()
        wait(seconds=2)
        deliver()
        return len(inbox.received)

    assert [after(minutes) for minutes in (1, 25, 10, 25, 10)] == [1, 1, 2, 2, 3]
    assert "agent:bot is still stopped" in texts(inbox)[2] and links.trip(trip) in texts(inbox)[2]
    decisions.decide(Acknowledge(trip=trip, by=ANA))
    assert after(60) == 3


def test_one_reminder_covers_all_trips_even_those_older_than_the_channel(shop, inbox, wait):
    shop.trip(*"abcde")
    shop.people(inbox, remind_minutes=5)
    shop.people(inbox, remind_minutes=0)
    wait(minutes=10)
    remind()
    wait(seconds=2)
    deliver()

    [text] = texts(inbox)
    assert "5 breakers are still open\nStopped: agent:a, agent:b, agent:c and 2 more." in text


def test_a_reminder_that_is_answered_before_it_goes_is_dropped(shop, inbox, wait):
    trip = shop.trip()
    shop.people(inbox)
    wait(hours=1)
    remind()
    assert Delivery.objects.count() == 1
    decisions.decide(Acknowledge(trip=trip, by=ANA))
    wait(seconds=2)
    deliver()

    assert (inbox.attempts, Delivery.objects.count()) == ([], 0)


@pytest.mark.parametrize("kind", audit.KINDS)
def test_every_kind_has_words(shop, inbox, wait, kind):
    shop.people(inbox, events=[kind])
    audit.record(kind, ANA, fleet="shop", subject="agent:bot")
    wait(seconds=2)
    deliver()

    [text] = texts(inbox)
    assert not re.search("[{}_]|None", text)


def test_long_names_leave_room_for_the_link_and_the_head(shop, inbox, wait):
    shop.people(inbox)
    decisions.pause("shop", "run:" + "长" * 200, ANA, reason="因" * 2000)
    wait(seconds=2)
    deliver()

    [text] = texts(inbox)
    assert len(text.encode()) <= 1000 and "/trips/" in text and "Audit head" in text


@pytest.mark.parametrize(
    "text", ["wire_transfer", "target:api.stripe.com", "$0.30, 50% (1/2)", "退款 für Ana's", 'Rule "a-b"']
)
def test_ordinary_names_are_left_alone(text):
    assert escaped(text) == text


ATTACKS = [
    "@here",
    "<!channel>",
    "[a](b)",
    "https://",
    "www.",
    "a.example/x",
    "**",
    "_",
    "`",
    "&lt;",
    "\n",
    "\u202e",
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(ATTACKS) | st.text(max_size=5), max_size=40).map("".join))
def test_no_text_keeps_a_mention_a_link_or_markup(text):
    safe = escaped(text)

    assert not re.search(r"[@#<>\[\]`*~&\\\n\u202e]|://|www\.|example/|(^|\s)_", safe)
    assert len(safe.encode()) <= 200
