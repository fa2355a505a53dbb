"""The test button. It goes round the outbox, so that whoever pressed it learns the result."""

import threading

from django.utils import timezone

from breaker.engine.commands import Actor
from breaker.jobs.notifications import schedule, webhooks, wording
from breaker.jobs.notifications.events import Facts, Head
from breaker.jobs.notifications.flight import DEADLINE_SECONDS, Flight
from breaker.jobs.notifications.parcels import Parcel
from breaker.store.models import Channel


def send_test(channel: Channel, by: Actor) -> str:
    """Why the message did not arrive, or "" if it did."""
    facts = Facts(
        kind="test",
        at=timezone.now(),
        head=Head.latest(),
        fleet=channel.fleet.name,
        actor=by.name,
        via=by.via,
        data={"detail": "This channel works. Nothing was stopped."},
    )
    content = wording.single(facts) if channel.is_for_people else webhooks.payload(channel, facts, 0)
    landed = threading.Event()
    flight = Flight(channel, [Parcel([], content)], landed.set)
    landed.wait(DEADLINE_SECONDS)
    *_, error = flight.outcome()
    schedule.settle_test(channel, error)
    return error
