"""What is wrong with Breaker's own safety net."""

from collections.abc import Sequence
from typing import NamedTuple

from breaker.jobs import health
from breaker.store.fleets import policy_of
from breaker.store.models import Fleet


class Notice(NamedTuple):
    text: str
    link: str = ""
    url: str = ""


def warnings(fleets: Sequence[Fleet]) -> list[Notice]:
    return [*_stalled_jobs(), *_observing(fleets)]


def _stalled_jobs() -> list[Notice]:
    names = ", ".join(job.name for job in health.stalled())
    text = f"Background jobs have stalled: {names}. Breakers still trip. Run “breaker jobs” to see why."
    return [Notice(text)] if names else []


def _observing(fleets: Sequence[Fleet]) -> list[Notice]:
    return [
        Notice(f"Fleet {fleet} only observes: its rules stop nothing.")
        for fleet in fleets
        if policy_of(fleet).mode == "observe"
    ]
