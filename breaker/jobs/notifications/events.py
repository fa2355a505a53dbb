"""The facts behind a notification, read from the audit log."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from breaker.store import links
from breaker.store.models import AuditEntry, Channel, Delivery, Installation


class Head(NamedTuple):
    """A point in the audit chain. Kept by a receiver, it shows later whether the log's tail was cut."""

    number: int
    head: str

    @classmethod
    def latest(cls) -> "Head":
        return cls(*Installation.objects.values_list("audit_number", "audit_head").first() or (0, ""))


@dataclass(frozen=True, kw_only=True)
class Facts:
    kind: str
    at: datetime
    head: Head
    fleet: str = ""
    subject: str = ""
    trip: str = ""
    actor: str = ""
    via: str = ""
    reason: str = ""
    data: dict[str, Any] = field(default_factory=dict)

    @property
    def url(self) -> str:
        if self.trip:
            return links.trip(self.trip)
        if "hold" in self.data:
            return links.hold(self.data["hold"])
        if self.kind == "budget_warning":
            return links.subject(self.fleet, self.subject)
        return links.kills() if self.kind in ("killed", "released") else links.home()


def facts_of(deliveries: Sequence[Delivery], channel: Channel) -> list[Facts]:
    entries = AuditEntry.objects.in_bulk([delivery.entry for delivery in deliveries])
    found = [_facts(delivery, entries.get(delivery.entry), channel.fleet.name) for delivery in deliveries]
    across_fleets = [facts for facts in found if not facts.fleet and "in_flight" in facts.data]
    if across_fleets and (not channel.hears_installation or channel.fleet.members.exists()):
        for facts in across_fleets:  # a team hears of a kill of all fleets, but not of other teams' work
            facts.data.pop("in_flight")
            facts.data.pop("in_flight_count", None)
    return found


def _facts(delivery: Delivery, entry: AuditEntry | None, fleet: str) -> Facts:
    try:
        if entry is not None:
            signed = json.loads(entry.text)
            texts = {name: signed[name] for name in ("fleet", "subject", "trip", "actor", "via", "reason")}
            head = Head(entry.number, entry.mac)
            return Facts(kind=delivery.kind, at=entry.at, head=head, data=dict(signed["data"]), **texts)
    except (ValueError, LookupError, TypeError):
        pass
    # Tampering with the log must not silence the channel.
    return Facts(
        kind=delivery.kind,
        at=delivery.created_at,
        head=Head.latest(),
        fleet=fleet,
        subject=delivery.subject,
        data={"detail": f"Its audit entry, number {delivery.entry}, is missing or damaged."},
    )
