"""The audit log: one HMAC chain, whose key is kept outside the database."""

import hashlib
import hmac
import json
from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.db import transaction

from breaker.engine import clock
from breaker.engine.commands import Actor
from breaker.engine.errors import no_reason
from breaker.engine.state.events import Event
from breaker.store.audit import outbox
from breaker.store.free_text import storable
from breaker.store.models import AuditEntry, Fleet, Installation

FORMAT = 1

KINDS = (
    "tripped",
    "would_trip",
    "budget_warning",
    "acknowledged",
    "approval_given",
    "approvals_raised",
    "probe_started",
    "probe_ended",
    "reauthorized",
    "held",
    "hold_approved",
    "hold_denied",
    "hold_expired",
    "killed",
    "released",
    "policy_changed",
    "drill_passed",
    "drill_failed",
    "drill_scheduled",
    "token_created",
    "token_revoked",
    "user_created",
    "user_changed",
    "member_changed",
    "member_removed",
    "signed_in",
    "sign_in_failed",
    "channel_created",
    "channel_deleted",
    "upstream_created",
    "upstream_changed",
    "upstream_deleted",
    "audit_broken",
    "audit_key_adopted",
)
# These never name a fleet.
INSTALLATION_KINDS = ("user_created", "user_changed", "signed_in", "sign_in_failed", "audit_key_adopted")


def record(
    kind: str, by: Actor, *, fleet: str = "", subject: str = "", reason: str = "", **data: Any
) -> None:
    """Log one thing that happened outside the engine. Call it in the transaction that makes the change."""
    event = Event(kind=kind, at=clock.now(), by=by, subject=subject, reason=storable(reason), data=data)
    append(fleet, [event])


def append(fleet: str, events: Sequence[Event]) -> None:
    if fleet and Fleet.objects.filter(name=fleet, throwaway=True).exists():
        return  # a drill logs its result, not its rehearsed trips
    with transaction.atomic(savepoint=False):
        installation = Installation.lock()
        entries = []
        for event in events:
            entry = _entry(installation.audit_number + 1, installation.audit_head, fleet, event)
            installation.audit_number, installation.audit_head = entry.number, entry.mac
            entries.append(entry)
        AuditEntry.objects.bulk_create(entries)
        installation.save(update_fields=["audit_number", "audit_head"])
        outbox.enqueue(fleet, entries)


def key_id() -> str:
    return sign("key id")[:16]


def log_key_id() -> str:
    """Of the key that the log is kept under: the one last adopted, or else the first that signed."""
    ids = AuditEntry.objects.order_by("number").values_list("key_id", flat=True)
    return ids.filter(kind="audit_key_adopted").last() or ids.first() or key_id()


def adopt_key(by: Actor, reason: str) -> list[list[int]]:
    """Keep the log under this process's key from now on, and accept the entries that others have signed.

    Returns the first and last number of each stretch of those. With none, nothing is logged.
    """
    if not storable(reason):
        raise no_reason()
    stretches: list[list[int]] = []
    foreign = AuditEntry.objects.exclude(key_id=key_id()).order_by("number")
    for number in foreign.values_list("number", flat=True).iterator():
        if stretches and stretches[-1][1] == number - 1:
            stretches[-1][1] = number
        else:
            stretches.append([number, number])
    if stretches:
        record("audit_key_adopted", by, reason=reason, unchecked=stretches)
    return stretches


def sign(text: str) -> str:
    return hmac.new(settings.BREAKER_AUDIT_KEY.encode(), text.encode(), hashlib.sha256).hexdigest()


def columns_of(entry: AuditEntry) -> dict[str, Any]:
    names = ("number", "format", "key_id", "kind", "fleet", "subject", "actor", "trip")
    return {name: getattr(entry, name) for name in names} | {
        "at": clock.rfc3339(clock.from_datetime(entry.at))
    }


def _entry(number: int, previous: str, fleet: str, event: Event) -> AuditEntry:
    entry = AuditEntry(
        number=number,
        format=FORMAT,
        key_id=key_id(),
        at=clock.to_datetime(event.at),
        kind=event.kind,
        fleet=fleet,
        subject=event.subject,
        actor=event.by.name,
        trip=event.trip,
    )
    rest = {"previous": previous, "via": event.by.via, "reason": event.reason, "data": event.data}
    entry.text = json.dumps(columns_of(entry) | rest, ensure_ascii=False, separators=(",", ":"))
    entry.mac = sign(entry.text)
    return entry
