"""Repeats a trip or a hold until a person answers it."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from breaker.jobs.notifications import wording
from breaker.jobs.notifications.events import Head
from breaker.jobs.notifications.people import Message
from breaker.store.models import Channel, Delivery, HoldRow, TripRow
from breaker.store.models.holds import HoldQuerySet
from breaker.store.models.trips import TripQuerySet

KIND = "reminder"
FAR_AHEAD = timedelta(minutes=10)


def remind() -> None:
    """Queue one reminder for each channel that is due one. It is worded when it is sent."""
    now = timezone.now()
    stopped = TripRow.objects.filter(state="open", acknowledged=False).values("fleet_id")
    waiting = Q(fleet__in=stopped) | Q(fleet__in=HoldRow.objects.waiting().values("fleet_id"))
    for channel in Channel.objects.filter(waiting, remind_minutes__gt=0, fleet__throwaway=False):
        long_ago = now - timedelta(minutes=channel.remind_minutes)
        # One dated in the future began while the clock was ahead.
        is_old = Q(at__lte=long_ago) | Q(at__gte=now + FAR_AHEAD)
        is_due = channel.gets_digests and channel.reminded_at <= long_ago
        if is_due and any(rows.filter(is_old).exists() for rows in (_trips(channel), _holds(channel))):
            _queue(channel, now)


def message(channel: Channel, now: datetime) -> Message | None:
    """None if everything has been answered in the meantime. Trips come first, since they stop more."""
    fleet, trips, holds = channel.fleet.name, _trips(channel), _holds(channel)
    held = holds.count()
    if oldest := list(trips.brief().order_by("at")[: wording.SUBJECTS_NAMED]):
        return wording.reminder(fleet, oldest, trips.count(), now - oldest[0].at, Head.latest(), held)
    if first := list(holds.brief().order_by("at")[: wording.SUBJECTS_NAMED]):
        return wording.hold_reminder(fleet, first, held, now - first[0].at, Head.latest())
    return None


def _trips(channel: Channel) -> TripQuerySet:
    unanswered = TripRow.objects.filter(fleet_id=channel.fleet_id, state="open", acknowledged=False)
    return unanswered if "tripped" in channel.events else unanswered.none()


def _holds(channel: Channel) -> HoldQuerySet:
    waiting = HoldRow.objects.waiting().filter(fleet_id=channel.fleet_id)
    return waiting if "held" in channel.events else waiting.none()


@transaction.atomic
def _queue(channel: Channel, now: datetime) -> None:
    won = Channel.objects.filter(id=channel.id, reminded_at=channel.reminded_at).update(reminded_at=now)
    if won and not channel.deliveries.pending().filter(kind=KIND).exists():
        Delivery.objects.create(channel=channel, kind=KIND)
