"""A time that follows the clock but makes no jump, for what cannot be undone, such as deleting by age.

A job moves it towards the clock every minute. A clock that stays far from it for long is believed.
"""

from datetime import datetime

from breaker.engine import clock
from breaker.engine.clock import Instant
from breaker.store.models import Installation

STEP = 3 * clock.MINUTE  # more than the job's interval, so it catches up after the server was off
# For how many checks a jump is doubted: long if ahead, since believing it deletes history,
# and briefly if behind, since windows stand still meanwhile.
DOUBTS_AHEAD = 5000
DOUBTS_BEHIND = 10
EARLIEST = 1_767_225_600 * clock.SECOND  # 2026: a clock before this has lost its battery


def now() -> Instant:
    """The clock, unless it has jumped ahead."""
    trusted = latest()
    return min(clock.now(), trusted + STEP) if trusted else clock.now()


def as_datetime() -> datetime:
    return clock.to_datetime(now())


def latest() -> Instant:
    """As of the last check, or 0 before the first."""
    return Installation.objects.values_list("trusted_time", flat=True).first() or 0


def advance() -> None:
    row, reading = Installation.objects.get_or_create(pk=1)[0], clock.now()
    trusted, doubts = reading, 0
    if row.trusted_time and reading > row.trusted_time + STEP and row.clock_doubts < DOUBTS_AHEAD:
        trusted, doubts = row.trusted_time + STEP, max(row.clock_doubts, 0) + 1
    elif reading < row.trusted_time - STEP and row.clock_doubts > -DOUBTS_BEHIND:
        trusted, doubts = row.trusted_time, min(row.clock_doubts, 0) - 1
    if reading >= EARLIEST:
        Installation.objects.filter(pk=1).update(trusted_time=trusted, clock_doubts=doubts)
