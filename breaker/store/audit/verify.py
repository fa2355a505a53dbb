"""Checking that nobody has changed the audit log."""

import hmac
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter

from breaker.store.audit import columns_of, key_id, sign
from breaker.store.models import AuditEntry, Installation

UNCHECKED = "was signed with an earlier key, so only its place in the chain was checked"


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


def problems_among(entries: Sequence[AuditEntry]) -> dict[int, str]:
    """By number: what is wrong with each entry or its link to the one before, or else `UNCHECKED`."""
    macs = {0: ""} | {entry.number: entry.mac for entry in entries}
    before = {entry.number - 1 for entry in entries} - macs.keys()
    macs.update(AuditEntry.objects.filter(number__in=before).values_list("number", "mac"))
    foreign = {entry.number for entry in entries if entry.key_id != key_id()}
    accepted = _accepted_stretches() if foreign else []
    found = {}
    for entry in entries:
        is_accepted = entry.number in foreign and _is_within(accepted, entry.number)
        previous = macs.get(entry.number - 1)
        if problem := _problem(entry, entry.number, previous, is_accepted=is_accepted):
            found[entry.number] = problem
        elif is_accepted:
            found[entry.number] = UNCHECKED
    return found


def problem_with(entry: AuditEntry) -> str:
    """What is wrong with one entry, leaving aside its place in the chain."""
    if not hmac.compare_digest(sign(entry.text).encode(), entry.mac.encode()):
        return "was changed" if entry.key_id == key_id() else "was signed with another key"
    if entry.at is None or any(entry.content[name] != value for name, value in columns_of(entry).items()):
        return "was changed: its columns differ from what was signed"
    return ""


def _problem(entry: AuditEntry, number: int, previous: str | None, *, is_accepted: bool) -> str:
    if entry.number != number:
        return "is missing"
    if not is_accepted and (problem := problem_with(entry)):
        return problem
    if previous is None:
        return "comes after an entry that is missing"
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
