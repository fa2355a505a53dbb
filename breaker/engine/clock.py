"""Time as whole microseconds since the epoch, which are exact and cheap to store and compare."""

import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import TypeAlias

Instant: TypeAlias = int

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
NEVER: Instant = 2**62

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def now() -> Instant:
    return time.time_ns() // 1000


def from_datetime(moment: datetime) -> Instant:
    return (moment - _EPOCH) // _MICROSECOND


def to_datetime(instant: Instant) -> datetime:
    return _EPOCH + timedelta(microseconds=instant)


def rfc3339(instant: Instant) -> str:
    seconds, microseconds = divmod(instant, SECOND)
    return f"{_to_the_second(seconds)}.{microseconds:06}Z"


@lru_cache(maxsize=64)  # permits that are given together end in the same second
def _to_the_second(seconds: int) -> str:
    return to_datetime(seconds * SECOND).isoformat().removesuffix("+00:00")


def describe(length: int) -> str:
    """A length of time in words, to its two largest units: "1 hour 30 minutes"."""
    if length < MINUTE:
        seconds = round(length / SECOND, 1)
        return f"{seconds:g} second{'' if seconds == 1 else 's'}"
    parts = []
    for size, unit in ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"), (SECOND, "second")):
        count, length = divmod(length, size)
        if count:
            parts.append(f"{count} {unit}{'' if count == 1 else 's'}")
    return " ".join(parts[:2])
