"""Engaged kills and revoked tokens: read by every decision, so cached until their stamp changes."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from breaker.engine import clock
from breaker.engine.state.trips import Signature
from breaker.engine.state.waits import WAITS_KEPT, Wait
from breaker.store.models import Installation, Kill, Token
from breaker.store.models.fleets import new_stamp

RELEASED_KILLS_KEPT = 1000  # in all fleets together


@dataclass(frozen=True)
class KillCache:
    stamp: int | None
    kills: dict[int | None, dict[str, Signature]]  # by fleet id, then by subject
    revoked_tokens: frozenset[int]

    def kills_of(self, fleet_id: int) -> dict[str, Signature]:
        return self.kills.get(None, {}) | self.kills.get(fleet_id, {})

    def released(self, fleet_id: int, subject: str) -> list[Wait]:
        """When the subject's latest kills began and ended."""
        return [*self._released.get((None, subject), ()), *self._released.get((fleet_id, subject), ())]

    @cached_property
    def _released(self) -> dict[tuple[int | None, str], list[Wait]]:
        """Read only once a `duration` rule asks, so that it never delays a kill."""
        latest = Kill.objects.filter(released_at__isnull=False).order_by("-released_at")[:RELEASED_KILLS_KEPT]
        found: dict[tuple[int | None, str], list[Wait]] = defaultdict(list)
        for fleet_id, subject, at, released_at in latest.values_list("fleet", "subject", "at", "released_at"):
            if released_at and len(waits := found[fleet_id, subject]) < WAITS_KEPT:
                waits.append((clock.from_datetime(at), clock.from_datetime(released_at)))
        return dict(found)


_cached = KillCache(None, {}, frozenset())


def current(stamp: int | None) -> KillCache:
    """`stamp` must have been read just now, and before this call."""
    global _cached  # noqa: PLW0603
    cached = _cached
    if stamp is None or stamp != cached.stamp:
        kills: dict[int | None, dict[str, Signature]] = defaultdict(dict)
        for kill in Kill.objects.engaged().order_by("-at"):  # so that a subject keeps its earliest
            signature = Signature(kill.actor, clock.from_datetime(kill.at), kill.reason, kill.via)
            kills[kill.fleet_id][kill.subject] = signature
        revoked = Token.objects.filter(revoked_at__isnull=False, fleet__isnull=False)
        cached = _cached = KillCache(stamp, dict(kills), frozenset(revoked.values_list("id", flat=True)))
    return cached


def changed(installation: Installation) -> None:
    """Call it in the transaction that makes the change."""
    installation.latches_stamp = new_stamp()
    installation.save(update_fields=["latches_stamp"])


def clear() -> None:
    """For when the process that decides for this one has seen a new stamp."""
    global _cached  # noqa: PLW0603
    _cached = KillCache(None, {}, frozenset())


def latest() -> KillCache:
    """The newest that any decision or status read in this process has seen. It costs no query."""
    return _cached
