"""The state of the audit chain at a bounded cost: its newest part now, and all of it in rounds."""

import logging
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from django.core import signing
from django.core.cache import cache

from breaker.engine import clock
from breaker.engine.commands import SYSTEM
from breaker.store import audit, chain
from breaker.store.models import AuditEntry

logger = logging.getLogger(__name__)

NEWEST = 500
STRIDE = 5_000
REST = clock.HOUR  # between rounds
_KEY = "audit-patrol"


@dataclass(frozen=True)
class Patrol:
    """Where the round under way has got to, and how the last one ended."""

    number: int = 0
    head: str = ""
    ended_at: clock.Instant = 0
    problem: str = ""


def check_newest() -> chain.Verification:
    before = AuditEntry.objects.order_by("-number").values_list("number", "mac")[NEWEST : NEWEST + 1]
    start = next((chain.Verification(number, mac) for number, mac in before), None)
    return chain.verify(after=start)


def state() -> Patrol:
    """Signed, so that whoever changes an entry cannot also move the patrol past it."""
    with suppress(signing.BadSignature):
        return Patrol(**signing.loads(str(cache.get(_KEY)), salt=_KEY))
    return Patrol()


def advance() -> None:
    """Check the next stretch of the chain."""
    old, now = state(), clock.now()
    if old.number == 0 and not old.problem and now < old.ended_at + REST:
        return
    reached = chain.verify(after=chain.Verification(old.number, old.head), limit=STRIDE)
    if reached.ok and reached.number == old.number + STRIDE:
        new = replace(old, number=reached.number, head=reached.head)
    else:
        new = Patrol(ended_at=now, problem=reached.problem)
    if new.problem and new.problem != old.problem:
        logger.error("The audit chain is broken: %s.", new.problem)
        audit.record("audit_broken", SYSTEM, detail=new.problem)
    cache.set(_KEY, signing.dumps(asdict(new), salt=_KEY), timeout=None)
