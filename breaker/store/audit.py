"""The audit log: one HMAC chain, whose key is kept outside the database."""

import hashlib
import hmac
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db import transaction

from breaker.engine import clock
from breaker.engine.answers import Event
from breaker.engine.commands import Actor
from breaker.store import outbox
from breaker.store.models import AuditEntry, Fleet, Installation

FORMAT = 1

KINDS = (
    "tripped",
    "would_trip",
    "acknowledged",
    "approval_given",
    "approvals_raised",
    "probe_started",
    "probe_ended",
    "reauthorized",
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
    "channel_created",
    "channel_deleted",
    "audit_broken",
)

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Free text that both databases accept. A reason is repaired, since refusing it could delay a stop."""
    return _UNSTORABLE.sub("\ufffd", text).strip()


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
    return _sign("key id")[:16]


@dataclass(frozen=True)
class Verification:
    """`number` and `head` are those of the last good entry."""

    number: int
    head: str
    problem: str = ""

    @property
    def ok(self) -> bool:
        return not self.problem


def verify(
    known_head: str | None = None, *, after: Verification | None = None, limit: int | None = None
) -> Verification:
    """Check the chain, or `limit` entries `after` an earlier check. A known head shows a cut tail."""
    expected = Installation.objects.first() or Installation()
    number, head = (after.number, after.head) if after else (0, "")
    found = not known_head or known_head == head
    end = None if limit is None else number + limit
    for entry in AuditEntry.objects.filter(number__gt=number).order_by("number")[:limit].iterator():
        if problem := _problem(entry, number + 1, head):
            return Verification(number, head, f"entry {number + 1} {problem}")
        number, head = entry.number, entry.mac
        found = found or head == known_head
    if number != end and number < expected.audit_number:
        return Verification(number, head, f"entry {number + 1} is missing: the log's tail was cut")
    if not found:
        return Verification(number, head, f"no entry has the head {known_head}: the tail was cut or replaced")
    return Verification(number, head)


def problem_with(entry: AuditEntry) -> str:
    """What is wrong with one entry, leaving aside its place in the chain."""
    if not hmac.compare_digest(_sign(entry.text).encode(), entry.mac.encode()):
        return "was changed" if entry.key_id == key_id() else "was signed with another key"
    if entry.at is None or any(entry.content[name] != value for name, value in _columns(entry).items()):
        return "was changed: its columns differ from what was signed"
    return ""


def _sign(text: str) -> str:
    return hmac.new(settings.BREAKER_AUDIT_KEY.encode(), text.encode(), hashlib.sha256).hexdigest()


def _columns(entry: AuditEntry) -> dict[str, Any]:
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
    entry.text = json.dumps(_columns(entry) | rest, ensure_ascii=False, separators=(",", ":"))
    entry.mac = _sign(entry.text)
    return entry


def _problem(entry: AuditEntry, number: int, previous: str) -> str:
    if entry.number != number:
        return "is missing"
    if problem := problem_with(entry):
        return problem
    return "" if entry.content["previous"] == previous else "does not follow the entry before it"
