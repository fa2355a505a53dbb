import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from breaker.engine import clock
from breaker.engine.commands import SYSTEM
from breaker.jobs.notifications.retention import forget_deliveries
from breaker.store import audit, channels, kills
from breaker.store.audit import outbox
from breaker.store.models import AuditEntry, Delivery
from tests.notifications.helpers import ANA, Shop, deliver


def queued(channel):
    return list(channel.deliveries.pending().order_by("id").values_list("kind", flat=True))


def test_a_notification_commits_with_its_change_or_not_at_all(shop, inbox):
    channel = shop.channel(inbox.url)
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        _ = shop.kill(), queued(channel) == ["killed"] and 1 / 0

    assert queued(channel) == []


def test_a_channel_gets_the_events_that_it_chose_from_its_own_fleet(shop, inbox):
    only_kills, usual = shop.channel(inbox.url, events=[" Killed "]), shop.channel(inbox.url)
    elsewhere = Shop("other").channel(inbox.url)
    shop.trip()
    shop.kill()

    assert (queued(only_kills), queued(usual), queued(elsewhere)) == (["killed"], ["tripped", "killed"], [])


def test_a_kill_of_all_fleets_reaches_every_webhook_and_each_address_of_people_once(shop, inbox, other_inbox):
    other = Shop("other")
    found = [shop.channel(inbox.url), other.channel(inbox.url), shop.people(inbox), other.people(other_inbox)]
    same_people = other.people(inbox)
    kills.engage(ANA)

    assert [queued(channel) for channel in found] == [["killed"]] * 4
    assert queued(same_people) == []


def test_a_drills_fleet_notifies_nobody(shop, inbox):
    shop.channel(inbox.url, events=audit.KINDS)
    drill = Shop("drill-1", throwaway=True)
    drill.channel(inbox.url)
    Delivery.objects.all().delete()
    drill.trip()
    drill.kill()

    assert not Delivery.objects.exists()


@pytest.mark.parametrize("kind", outbox.ALARMS)
def test_people_hear_an_alarm_at_once_whatever_they_chose(shop, inbox, other_inbox, kind):
    shop.people(inbox, events=["released"])
    shop.channel(other_inbox.url, events=["released"])
    audit.record(kind, SYSTEM, detail="It went wrong.")
    deliver()

    assert [(one.json["type"], one.json["message"].split("\n")[0]) for one in inbox.received] == [
        ("failure", "It went wrong.")
    ]
    assert other_inbox.attempts == []


def test_queueing_costs_agents_two_queries(shop, inbox):
    shop.trip(*(f"bot-{n}" for n in range(10)))
    for _ in range(5):
        shop.channel(inbox.url)
    entries = list(AuditEntry.objects.filter(kind="tripped"))
    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        outbox.enqueue("shop", entries)

    assert (len(queries), Delivery.objects.count()) == (2, 50)


def test_deleting_a_channel_drops_its_queue_and_is_on_the_record(shop, inbox):
    channel = shop.channel(inbox.url)
    shop.trip()
    channels.delete(channel, ANA)
    channels.delete(channel, ANA)

    assert not Delivery.objects.exists()
    assert AuditEntry.objects.filter(kind="channel_deleted", actor="ana").count() == 1


def test_retention_takes_what_was_delivered_or_refused_for_a_week(
    shop, inbox, other_inbox, wait, caplog, monkeypatch
):
    monkeypatch.setattr(clock, "now", lambda: clock.from_datetime(timezone.now()))
    working, dead = shop.channel(inbox.url), shop.channel(other_inbox.url)
    other_inbox.status = 500
    shop.trip("first")
    deliver()
    shop.trip("never-tried")
    wait(days=6)
    forget_deliveries()
    assert Delivery.objects.count() == 4

    wait(days=2)
    forget_deliveries()
    assert [one.subject for one in working.deliveries.all()] == ["agent:never-tried"]
    assert not dead.deliveries.exists()
    assert "Gave up on 2 notifications" in caplog.text
