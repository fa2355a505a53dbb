"""What each rule really did, by its name."""

from collections import Counter
from typing import NamedTuple

import msgspec
from django.db.models import Count, Q

from breaker.engine import clock
from breaker.store.models import AuditEntry, Fleet, TripRow

MOST_WARNINGS = 5000


class Record(NamedTuple):
    trips: Counter[str]
    false_alarms: Counter[str]


def record(fleet: Fleet, start: clock.Instant) -> Record:
    """A trip that took the place of one whose probe failed is not counted twice."""
    trips = TripRow.objects.filter(fleet=fleet, at__gte=clock.to_datetime(start))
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


def warnings(fleet: Fleet, start: clock.Instant) -> Counter[str]:
    """The latest would-be trips."""
    entries = AuditEntry.objects.filter(fleet=fleet.name, kind="would_trip", at__gte=clock.to_datetime(start))
    texts = entries.order_by("-number").values_list("text", flat=True)[:MOST_WARNINGS]
    return Counter(msgspec.json.decode(text)["data"]["rule"] for text in texts)
