"""The audit log: one HMAC chain, whose key is kept outside the database."""

import hashlib
import hmac
import json
import re
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from django.conf import settings
from django.db import transaction

from breaker.engine import clock
from breaker.engine.answers import Event
from breaker.engine.commands import Actor
from breaker.engine.errors import Invalid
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
    "audit_key_adopted",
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


def log_key_id() -> str:
    """Of the key that the log is kept under: the one last adopted, or else the first that signed."""
    ids = AuditEntry.objects.order_by("number").values_list("key_id", flat=True)
    return ids.filter(kind="audit_key_adopted").last() or ids.first() or key_id()


def adopt_key(by: Actor, reason: str) -> list[list[int]]:
    """Keep the log under this process's key from now on, and accept the entries that others have signed.

    Returns the first and last number of each stretch of those. With none, nothing is logged.
    """
    if not storable(reason):
        raise Invalid("Give a reason: it goes on the record.", field="reason")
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


@dataclass(frozen=True)
class Verification:
    """`number` and `head` are those of the last good entry."""

    number: int
    head: str
    problem: str = ""
    unchecked: int = 0  # entries under another key, accepted when this one was adopted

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
    accepted, unchecked, problem = _accepted_stretches(), 0, ""
    for entry in AuditEntry.objects.filter(number__gt=number).order_by("number")[:limit].iterator():
        is_accepted = _is_within(accepted, entry.number) and entry.key_id != key_id()
        if problem := _problem(entry, number + 1, head, is_accepted=is_accepted):
            return Verification(number, head, f"entry {number + 1} {problem}", unchecked)
        number, head = entry.number, entry.mac
        unchecked += is_accepted
        found = found or head == known_head
    if number != end and number < expected.audit_number:
        problem = f"entry {number + 1} is missing: the log's tail was cut"
    elif not found:
        problem = f"no entry has the head {known_head}: the tail was cut or replaced"
    return Verification(number, head, problem, unchecked)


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


def _problem(entry: AuditEntry, number: int, previous: str, *, is_accepted: bool) -> str:
    if entry.number != number:
        return "is missing"
    if not is_accepted and (problem := problem_with(entry)):
        return problem
    with suppress(ValueError, LookupError, TypeError):  # text that nothing vouches for may be anything
        if entry.content["previous"] == previous:
            return ""
    return "does not follow the entry before it"


def _accepted_stretches() -> list[list[int]]:
    adoption = AuditEntry.objects.filter(kind="audit_key_adopted", key_id=key_id()).order_by("number").last()
    return adoption.data["unchecked"] if adoption and not problem_with(adoption) else []


def _is_within(stretches: list[list[int]], number: int) -> bool:
    index = bisect_right(stretches, number, key=itemgetter(0))
    return index > 0 and number <= stretches[index - 1][1]
