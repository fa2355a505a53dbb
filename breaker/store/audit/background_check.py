"""Verifies the audit log: the newest entries on each request, and the rest in the background."""

import logging
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from django.core import signing
from django.core.cache import cache

from breaker.engine import clock
from breaker.engine.commands import SYSTEM
from breaker.store import audit
from breaker.store.audit import verify
from breaker.store.models import AuditEntry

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
    return verify.verify(after=start)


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
    if new.problem and new.problem != old.problem:
        logger.error("The audit chain is broken: %s.", new.problem)
        audit.record("audit_broken", SYSTEM, detail=new.problem)
    cache.set(_KEY, signing.dumps(asdict(new), salt=_KEY), timeout=None)
