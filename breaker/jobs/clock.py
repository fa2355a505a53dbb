"""Watches the clock. After it was ahead, whatever it had scheduled for the far future is due now."""

from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from breaker.engine import clock
from breaker.store import ledger, trusted_time
from breaker.store.ledger import rewinding
from breaker.store.models import Channel, Delivery, DrillSchedule, Fleet

FAR = timedelta(minutes=10)  # longer than any backoff


def check() -> None:
    trusted_time.advance()
    ahead = Fleet.objects.filter(clock__gt=clock.now() + rewinding.TOLERANCE)
    for name in ahead.values_list("name", flat=True):
        ledger.apply(name, [])  # a quiet fleet notices it too
    _bring_back(Channel.objects.all(), "held_until")
    _bring_back(Channel.objects.all(), "reminded_at")
    _bring_back(Delivery.objects.pending(), "due_at")
    _bring_back(Delivery.objects.pending(), "created_at")
    for hours in DrillSchedule.objects.values_list("every_hours", flat=True).distinct():
        _bring_back(DrillSchedule.objects.filter(every_hours=hours), "due_at", FAR + timedelta(hours=hours))


def _bring_back(rows: QuerySet[Any], field: str, furthest: timedelta = FAR) -> None:
    now = timezone.now()
    ahead = rows.filter(**{f"{field}__gt": now + furthest})
    if ahead.exists():  # a write would take SQLite's lock even with nothing to change
        ahead.update(**{field: now})
