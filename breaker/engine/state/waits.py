"""Stretches of time for which Breaker kept a subject waiting."""

from collections.abc import Iterable
from typing import TypeAlias

from breaker.engine.clock import Instant

Wait: TypeAlias = tuple[Instant, Instant]  # from, until

WAITS_KEPT = 8


def merged(waits: Iterable[Wait]) -> tuple[Wait, ...]:
    """In order, without overlaps. Beyond `WAITS_KEPT` the oldest are joined, and keep their total length."""
    found: list[Wait] = []
    for start, end in sorted(waits):
        if found and start <= found[-1][1]:
            found[-1] = (found[-1][0], max(found[-1][1], end))
        elif start < end:
            found.append((start, end))
    while len(found) > WAITS_KEPT:
        first, second = found[:2]
        found[:2] = [(second[0] - (first[1] - first[0]), second[1])]
    return tuple(found)


def between(waits: Iterable[Wait], since: Instant, until: Instant) -> list[Wait]:
    return [(max(start, since), min(end, until)) for start, end in waits if start < until and end > since]
