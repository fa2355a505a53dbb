"""Sends a channel's test message. It bypasses the outbox, so that the caller learns the result."""

import threading

from django.utils import timezone

from breaker.engine.commands import Actor
from breaker.jobs.notifications import schedule
from breaker.jobs.notifications.batches import Batch, alone
from breaker.jobs.notifications.events import Facts, Head
from breaker.jobs.notifications.sender import DEADLINE_SECONDS, Sender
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
    done = threading.Event()
    sender = Sender(channel, [Batch([], alone(channel, facts, 0))], done.set)
    done.wait(DEADLINE_SECONDS)
    *_, error = sender.outcome()
    schedule.settle_test(channel, error)
    return error
