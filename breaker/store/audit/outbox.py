"""Queues notifications in the transaction that logs their events. `jobs.notifications` sends them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from breaker.store.audit import incidents
from breaker.store.models import AuditEntry, Channel, Delivery
from breaker.store.models.channels import PAGERS

# Breaker itself cannot be trusted after one of these, so people hear of them whatever they chose.
ALARMS = ("drill_failed", "audit_broken")
# These pass everything that is queued. A release goes with the kills, so that they keep their order.
URGENT = frozenset({"killed", "released", *ALARMS})
# Of the events that name no fleet, these concern every team.
FOR_EVERYONE = frozenset({"killed", "released", "audit_broken"})


class _Listener(NamedTuple):
    id: int
    kind: str
    service: str
    fingerprint: str
    events: list[str]


def enqueue(fleet: str, entries: Sequence[AuditEntry]) -> None:
    """Runs while agents wait: one query, and one more if anybody listens. No fleet means all fleets."""
    channels = Channel.objects.filter(fleet__throwaway=False).order_by("id")
    if fleet:
        channels = channels.filter(fleet__name=fleet)
    elif any(entry.kind not in FOR_EVERYONE for entry in entries):
        channels = channels.filter(hears_installation=True)
    listeners = [_Listener(*row) for row in channels.values_list(*_Listener._fields)]
    Delivery.objects.bulk_create(
        Delivery(
            channel_id=channel_id,
            entry=entry.number,
            kind=entry.kind,
            subject=entry.subject,
            rule=entry.data.get("rule") or "",
            urgent=entry.kind in URGENT,
        )
        for entry in entries
        for channel_id in _audience(listeners, entry)
    )


def _audience(listeners: list[_Listener], entry: AuditEntry) -> Iterator[int]:
    """People are told once, however many fleets share their address."""
    told = set()
    for listener in listeners:
        if listener.kind == Channel.Kind.WEBHOOK:
            if entry.kind in listener.events:
                yield listener.id
        elif _tells_people(listener, entry) and listener.fingerprint not in told:
            told.add(listener.fingerprint)
            yield listener.id


def _tells_people(listener: _Listener, entry: AuditEntry) -> bool:
    events = (*listener.events, *ALARMS)
    return incidents.is_paged(entry, events) if listener.service in PAGERS else entry.kind in events
