"""Counts each rule's real trips, false alarms and warnings, to compare with a replay."""

from collections import Counter
from datetime import date
from typing import NamedTuple

import msgspec
from django.db.models import Count, Q, Sum

from breaker.engine import clock
from breaker.store.fleets import policy_of
from breaker.store.models import AuditEntry, Fleet, RefusalTotal, TripRow

MOST_WARNINGS = 5000


class Record(NamedTuple):
    trips: Counter[str]
    false_alarms: Counter[str]


def record(fleet: Fleet, start: clock.Instant, end: clock.Instant | None = None) -> Record:
    """A trip that took the place of one whose probe failed is not counted twice."""
    trips = TripRow.objects.filter(fleet=fleet, at__gte=clock.to_datetime(start))
    if end is not None:
        trips = trips.filter(at__lte=clock.to_datetime(end))
    counts = list(
        trips.exclude(state="superseded")
        .exclude(rule="")
        .values_list("rule")
        .annotate(Count("id"), wrong=Count("id", filter=Q(false_alarm=True)))
    )
    return Record(
        Counter({rule: count for rule, count, _ in counts}),
        Counter({rule: wrong for rule, _, wrong in counts}),
    )


def capped_asks(fleet: Fleet, start: clock.Instant) -> int:
    """From the beginning of that day. They are only counted, so no replay has them."""
    day = date.fromordinal(policy_of(fleet).days.bucket(start))
    rows = RefusalTotal.objects.filter(fleet=fleet, day__gte=day, reason="capped")
    return rows.aggregate(asks=Sum("asks"))["asks"] or 0


def warnings(fleet: Fleet, start: clock.Instant) -> Counter[str]:
    """The latest would-be trips."""
    entries = AuditEntry.objects.filter(fleet=fleet.name, kind="would_trip", at__gte=clock.to_datetime(start))
    texts = entries.order_by("-number").values_list("text", flat=True)[:MOST_WARNINGS]
    return Counter(msgspec.json.decode(text)["data"]["rule"] for text in texts)
