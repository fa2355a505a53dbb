"""Repeats a trip until a person answers it."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from breaker.jobs.notifications import wording
from breaker.jobs.notifications.events import Head
from breaker.jobs.notifications.people import Message
from breaker.store.models import Channel, Delivery, TripRow
from breaker.store.models.trips import TripQuerySet

KIND = "reminder"
FAR_AHEAD = timedelta(minutes=10)


def remind() -> None:
    """Queue one reminder for each channel that is due one. It is worded when it is sent."""
    now = timezone.now()
    fleets = TripRow.objects.filter(state="open", acknowledged=False).values("fleet_id")
    for channel in Channel.objects.filter(remind_minutes__gt=0, fleet__in=fleets, fleet__throwaway=False):
        long_ago = now - timedelta(minutes=channel.remind_minutes)
        is_due = channel.gets_digests and "tripped" in channel.events and channel.reminded_at <= long_ago
        # One dated in the future tripped while the clock was ahead.
        if is_due and _unanswered(channel).exclude(at__gt=long_ago, at__lt=now + FAR_AHEAD).exists():
            _queue(channel, now)


def message(channel: Channel, now: datetime) -> Message | None:
    """None if everything has been answered in the meantime."""
    waiting = _unanswered(channel)
    oldest = list(waiting.brief().order_by("at")[: wording.SUBJECTS_NAMED])
    if not oldest:
        return None
    return wording.reminder(channel.fleet.name, oldest, waiting.count(), now - oldest[0].at, Head.latest())


def _unanswered(channel: Channel) -> TripQuerySet:
    return TripRow.objects.filter(fleet_id=channel.fleet_id, state="open", acknowledged=False)


@transaction.atomic
def _queue(channel: Channel, now: datetime) -> None:
    won = Channel.objects.filter(id=channel.id, reminded_at=channel.reminded_at).update(reminded_at=now)
    if won and not channel.deliveries.pending().filter(kind=KIND).exists():
        Delivery.objects.create(channel=channel, kind=KIND)
