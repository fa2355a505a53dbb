import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone
from standardwebhooks.webhooks import Webhook

from breaker.engine.commands import Reauthorize, StartProbe
from breaker.jobs.notifications import schedule, sender
from breaker.jobs.notifications.trial import send_test
from breaker.store import channels, decisions, kills, links
from breaker.store.audit import verify
from breaker.store.models import AuditEntry, Delivery
from tests.notifications.helpers import ANA, deliver
from tests.support import concurrently, eventually, free_port


def deliver_elsewhere(_=None):
    deliver()
    connection.close()


def test_a_trip_is_signed_and_says_what_tripped_and_why(shop, inbox):
    shop.channel(inbox.url)
    trip = shop.trip("büro")
    deliver()

    [request] = inbox.received
    event = Webhook(shop.secret).verify(request.body, request.headers)
    data = event["data"]
    assert (event["type"], event["fleet"], data["subject"]) == ("tripped", "shop", "agent:büro")
    assert (data["rule"], data["observed"], data["limit"]) == ("nothing", "1", "0")
    assert (data["trip"], data["url"]) == (trip, links.trip(trip))
    assert data["audit"]["number"] == AuditEntry.objects.get(kind="tripped").number
    assert verify.verify(data["audit"]["head"]).ok


def test_every_stop_and_resume_names_its_subject(shop, inbox):
    shop.channel(inbox.url)
    trip = shop.trip()
    decisions.decide(StartProbe(trip=trip, by=ANA, reason="trying"))
    decisions.decide(Reauthorize(trip=trip, by=ANA, reason="fixed"))
    deliver()
    kills.release(shop.kill("run:7").id, ANA, "safe")
    deliver()

    assert inbox.events() == [
        ("tripped", "agent:bot"),
        ("probe_started", "agent:bot"),
        ("reauthorized", "agent:bot"),
        ("killed", "run:7"),
        ("released", "run:7"),
    ]


def test_a_failure_is_retried_within_seconds_under_the_same_id(shop, inbox, wait):
    channel = shop.channel(inbox.url)
    inbox.status = 500
    shop.trip()
    deliver()
    deliver()
    assert len(inbox.attempts) == 1
    assert [(one.code, one.text) for one in channels.warnings()] == [
        ("failing", f'The channel "{channel}" of shop is failing. The receiver answered with status 500.')
    ]

    inbox.status = 204
    wait(seconds=2)
    deliver()
    first, second = inbox.attempts
    assert (first.headers["webhook-id"], first.body) == (second.headers["webhook-id"], second.body)
    assert channels.warnings() == []


def test_backoff_doubles_with_jitter_up_to_a_bound():
    for failures, longest in [(1, 2), (2, 4), (5, 32), (9, 300), (10_000, 300)]:
        waits = {schedule.backoff(failures, 300).total_seconds() for _ in range(20)}
        assert len(waits) > 1 and longest / 2 <= min(waits) and max(waits) <= longest


def test_a_dead_receiver_gets_one_attempt_a_turn_however_much_waits(shop, inbox, wait):
    shop.channel(inbox.url)
    inbox.status = 503
    shop.trip(*(f"bot-{n}" for n in range(150)))
    for _ in range(3):
        deliver()
        wait(seconds=30)
    assert len(inbox.attempts) == 3

    inbox.status = 200
    deliver()
    assert len(set(inbox.events())) == len(inbox.events()) == 150


def test_a_kill_need_not_wait_for_a_slow_receiver_to_take_its_backlog(shop, inbox, monkeypatch):
    monkeypatch.setattr(sender, "TURN_SECONDS", 0)
    shop.channel(inbox.url)
    shop.trip("a", "b", "c")
    inbox.answering.clear()
    delivering = threading.Thread(target=deliver_elsewhere)
    delivering.start()
    eventually(lambda: inbox.attempts)
    shop.kill()
    inbox.answering.set()
    delivering.join()

    assert [subject for _, subject in inbox.events()] == ["agent:a", "fleet", "agent:b", "agent:c"]


def test_a_kill_passes_a_backlog_and_a_backoff(shop, inbox):
    shop.channel(inbox.url)
    inbox.status = 503
    shop.trip("a", "b", "c")
    deliver()
    inbox.status = 200
    shop.kill()
    deliver()

    assert inbox.events()[0] == ("killed", "fleet")


def test_an_event_that_the_receiver_chokes_on_holds_up_only_its_own_subject(shop, inbox, wait):
    shop.channel(inbox.url)
    inbox.status = lambda request: 500 if b'"tripped"' in request.body and b"agent:a" in request.body else 200
    decisions.decide(Reauthorize(trip=shop.trip("a", "b"), by=ANA, reason="fixed"))
    for _ in range(3):
        deliver()
        wait(seconds=30)
    assert inbox.events() == [("tripped", "agent:b")]

    inbox.status = 200
    deliver()
    assert inbox.events()[1:] == [("tripped", "agent:a"), ("reauthorized", "agent:a")]


def test_receivers_that_hang_delay_no_other_channel(shop, inbox, other_inbox):
    other_inbox.answering.clear()
    for _ in range(20):
        shop.channel(other_inbox.url)
    shop.channel(inbox.url)
    shop.trip("a")
    delivering = threading.Thread(target=deliver_elsewhere)
    delivering.start()
    eventually(lambda: len(other_inbox.attempts) == 20 and inbox.received)
    shop.trip("b")
    eventually(lambda: len(inbox.received) == 2)

    assert not Delivery.objects.filter(failures__gt=0).exists(), "it waited for the others to time out"
    other_inbox.answering.set()
    delivering.join()


def test_a_receiver_that_never_finishes_is_given_up_on(shop, inbox, monkeypatch):
    monkeypatch.setattr(sender, "DEADLINE_SECONDS", 0)
    channel = shop.channel(inbox.url)
    inbox.answering.clear()
    shop.trip()
    deliver()

    assert "did not answer" in channels.get(channel.id).error
    assert Delivery.objects.pending().get().failures == 1


def test_a_sender_that_died_loses_its_channel(shop, inbox, wait):
    channel = shop.channel(inbox.url)
    shop.trip()
    assert schedule.lease(channel, timezone.now())
    deliver()
    assert inbox.attempts == []

    wait(seconds=schedule.LEASE.total_seconds())
    deliver()
    assert inbox.events() == [("tripped", "agent:bot")]


def test_a_lease_outlasts_the_longest_turn():
    assert timedelta(seconds=sender.DEADLINE_SECONDS + 1) < schedule.LEASE


def test_senders_that_run_at_once_send_each_event_once(shop, inbox):
    for _ in range(4):
        shop.channel(inbox.url)
    shop.trip(*(f"bot-{n}" for n in range(20)))
    concurrently(deliver_elsewhere, range(6))

    assert len(inbox.attempts) == len({one.headers["webhook-id"] for one in inbox.attempts}) == 80


def test_a_redirect_is_not_followed(shop, inbox, other_inbox):
    inbox.status, inbox.answer_headers = 307, {"Location": other_inbox.url}

    assert "status 307" in send_test(shop.channel(inbox.url), ANA)
    assert other_inbox.attempts == []


def test_a_test_that_arrives_sends_the_backlog_at_once(shop, inbox):
    channel = shop.channel(inbox.url)
    inbox.status = 500
    shop.trip()
    deliver()
    inbox.status = 200
    assert send_test(channels.get(channel.id), ANA) == ""
    deliver()

    assert inbox.events() == [("test", None), ("tripped", "agent:bot")]


def test_a_test_that_arrives_does_not_hide_that_events_are_refused(shop, inbox):
    channel = shop.channel(inbox.url)
    inbox.status = 422
    shop.trip()
    deliver()
    inbox.status = 200
    assert send_test(channel, ANA) == ""
    assert channels.problem(channels.get(channel.id)) == "The receiver answered with status 422."

    deliver()
    assert channels.problem(channels.get(channel.id)) == ""


def test_a_test_decides_the_state_of_a_channel_with_nothing_to_send(shop, inbox):
    channel = shop.channel(inbox.url)
    for status, failures in ((500, 1), (500, 2), (200, 0)):
        inbox.status = status
        send_test(channel, ANA)
        assert channels.get(channel.id).failures == failures


def test_a_closed_port_is_named_as_such(shop):
    channel = shop.channel(f"http://127.0.0.1:{free_port()}/")

    assert send_test(channel, ANA) == "The receiver could not be reached."


@pytest.mark.parametrize("tamper", [lambda rows: rows.delete(), lambda rows: rows.update(text="[")])
def test_tampering_with_the_log_does_not_silence_a_channel(shop, inbox, tamper):
    shop.channel(inbox.url)
    shop.trip()
    tamper(AuditEntry.objects.filter(kind="tripped"))
    deliver()

    assert inbox.events() == [("tripped", "agent:bot")]
    assert "missing or damaged" in inbox.received[0].json["data"]["detail"]
