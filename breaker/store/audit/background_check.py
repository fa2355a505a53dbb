"""Verifies the audit log: what is shown and the newest entries on each request, and the rest in rounds."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from django.core import signing
from django.core.cache import cache
from django.db import Error as DatabaseError
from django.db import transaction

from breaker.engine import clock
from breaker.engine.commands import SYSTEM
from breaker.store import audit
from breaker.store.audit import verify
from breaker.store.models import AuditEntry, Installation

logger = logging.getLogger("breaker.store.patrol")  # logger names are public

NEWEST = 500
STRIDE = 5_000
REST = clock.HOUR  # between rounds
_KEY = "audit-patrol"


@dataclass(frozen=True)
class Progress:
    """Where the round under way has got to, and how the last one ended."""

    number: int = 0
    head: str = ""
    ended_at: clock.Instant = 0
    problem: str = ""


def check_newest() -> verify.Verification:
    before = AuditEntry.objects.order_by("-number").values_list("number", "mac")[NEWEST : NEWEST + 1]
    start = next((verify.Verification(number, mac) for number, mac in before), None)
    found = verify.verify(after=start)
    _raise_alarm(found.problem)
    return found


def check_shown(entries: Sequence[AuditEntry]) -> dict[int, str]:
    """What is wrong with entries that someone is about to read, by number."""
    problems = verify.problems_among(entries)
    _raise_alarm(first_damage(problems))
    return problems


def first_damage(problems: dict[int, str]) -> str:
    damaged = [number for number, problem in problems.items() if problem != verify.UNCHECKED]
    return f"entry {min(damaged)} {problems[min(damaged)]}" if damaged else ""


def state() -> Progress:
    """Signed, so that whoever changes an entry cannot also move the check past it."""
    with suppress(signing.BadSignature):
        return Progress(**signing.loads(str(cache.get(_KEY)), salt=_KEY))
    return Progress()


def advance() -> None:
    """Check the next stretch of the chain."""
    old, now = state(), clock.now()
    if old.number == 0 and not old.problem and abs(now - old.ended_at) < REST:
        return
    reached = verify.verify(after=verify.Verification(old.number, old.head), limit=STRIDE)
    if reached.ok and reached.number == old.number + STRIDE:
        new = replace(old, number=reached.number, head=reached.head)
    else:
        new = Progress(ended_at=now, problem=reached.problem)
    with transaction.atomic():
        Installation.lock()
        if state() == old:  # or a reader has found damage meanwhile
            _save(old, new)


def _raise_alarm(problem: str) -> None:
    """Tells people now, and starts a new round, which finds the first bad entry."""
    if not problem or state().problem:
        return
    try:
        with transaction.atomic():
            Installation.lock()
            if not (old := state()).problem:
                _save(old, Progress(ended_at=old.ended_at, problem=problem))
    except DatabaseError as error:  # such as a full disk: the reader must still see the damage
        logger.error("Could not record that the audit chain is broken (%s): %s", problem, error)


def _save(old: Progress, new: Progress) -> None:
    if new.problem and new.problem != old.problem:
        logger.error("The audit chain is broken: %s.", new.problem)
        audit.record("audit_broken", SYSTEM, detail=new.problem)
    cache.set(_KEY, signing.dumps(asdict(new), salt=_KEY), timeout=None)
