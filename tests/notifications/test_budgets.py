"""People hear once that a budget is nearly spent."""

from importlib import import_module

from django.apps import apps
from django.utils import timezone

from breaker.engine import clock
from breaker.store import channels
from tests.notifications.helpers import ANA, deliver, texts
from tests.support.stored import StoredFleet


def test_a_budget_that_passes_80_percent_sends_one_message(transactional_db, inbox, wait, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: clock.from_datetime(timezone.now()))
    fleet = StoredFleet("name: daily, signal: spend, per: fleet, limit: 100", name="shop")
    channels.create(fleet.row, f"json://{inbox.host}/", ANA)

    for cost in (70, 11, 5, 5):
        fleet.report(cost=cost)
        wait(seconds=60)
        deliver()

    [text] = texts(inbox)
    assert text.startswith("Breaker, shop: the whole fleet is near the end of a budget\n")
    assert "which is 81%" in text and "At this rate it runs out in about" in text
    assert "/subjects/detail/?fleet=shop&name=fleet\n" in text


def test_the_upgrade_subscribes_people_who_hear_of_warnings(shop, inbox, other_inbox):
    warned = shop.people(inbox, events=["tripped", "would_trip"])
    shop.people(other_inbox, events=["tripped"])
    shop.channel(f"http://{inbox.host}/", events=["would_trip"])
    pager = shop.people(inbox, events=["would_trip"])
    shop.fleet.channels.filter(id=pager.id).update(service="Pager Duty")

    import_module("breaker.store.migrations.0009_budget_warnings").subscribe(apps, None)

    listening = [one.id for one in shop.fleet.channels.all() if "budget_warning" in one.events]
    assert listening == [warned.id]
