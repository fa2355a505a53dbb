"""Decides what a channel is sent in one turn."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Value

from breaker.jobs.notifications import pagers, reminders, webhooks, wording
from breaker.jobs.notifications.events import Facts, Head, facts_of
from breaker.jobs.notifications.people import Message
from breaker.store.models import Channel, Delivery

WEBHOOKS_PER_TURN = 100
WEBHOOKS_CONSIDERED = 1000
LARGEST_DIGEST = 10_000


class Batch(NamedTuple):
    """One message, and the deliveries that it fulfils."""

    deliveries: list[Delivery]
    content: webhooks.Payload | pagers.Page | Message


def pack(channel: Channel, now: datetime, *, urgent_only: bool) -> list[Batch]:
    pending = channel.deliveries.pending().order_by("-urgent", "id")
    if urgent_only:
        pending = pending.filter(urgent=Value(True))
    if channel.gets_digests:
        return _for_people(channel, list(pending[:LARGEST_DIGEST]), now)
    if channel.is_pager:  # it reminds people by itself
        pending.filter(kind=reminders.KIND).delete()
    deliveries = _in_turn(list(pending[:WEBHOOKS_CONSIDERED]), now)[:WEBHOOKS_PER_TURN]
    return [
        Batch([delivery], alone(channel, facts, delivery.id))
        for delivery, facts in zip(deliveries, facts_of(deliveries, channel), strict=True)
    ]


def alone(channel: Channel, facts: Facts, number: int) -> webhooks.Payload | pagers.Page | Message:
    """One event in the form that the channel takes."""
    if channel.is_pager:
        return pagers.page(facts)
    return wording.single(facts) if channel.is_for_people else webhooks.payload(channel, facts, number)


def _in_turn(pending: list[Delivery], now: datetime) -> list[Delivery]:
    """A subject's events keep their order, but one that the receiver chokes on holds up no other subject."""
    lanes: dict[tuple[bool, str], Delivery] = {}  # the first delivery of each
    for delivery in pending:
        lanes.setdefault((delivery.urgent, delivery.subject), delivery)
    due = [one for one in pending if lanes[one.urgent, one.subject].due_at <= now]
    return sorted(due, key=lambda one: (not one.urgent, lanes[one.urgent, one.subject].failures, one.id))


def _for_people(channel: Channel, pending: list[Delivery], now: datetime) -> list[Batch]:
    """At most three messages: what is urgent, everything else, and a reminder."""
    urgent = [one for one in pending if one.urgent]
    reminding = [one for one in pending if one.kind == reminders.KIND]
    others = [one for one in pending if not one.urgent and one.kind != reminders.KIND]
    batches = [Batch(group, _message(channel, group)) for group in (urgent, others) if group]
    if reminding and (reminder := reminders.message(channel, now)):
        batches.append(Batch(reminding, reminder))
    elif reminding:
        channel.deliveries.pending().filter(kind=reminders.KIND).delete()
    # What the service has refused most often goes last, so that it cannot block the rest for ever.
    return sorted(batches, key=lambda batch: min(one.failures for one in batch.deliveries))


def _message(channel: Channel, deliveries: list[Delivery]) -> Message:
    if len(deliveries) == 1:
        return wording.single(facts_of(deliveries, channel)[0])
    return wording.digest(channel.fleet.name, deliveries, Head.latest())
