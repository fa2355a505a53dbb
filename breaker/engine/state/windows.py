"""Windows: which bucket a moment falls in, and when that bucket stops counting."""

from datetime import date, datetime, tzinfo
from typing import ClassVar

from breaker.engine import clock
from breaker.engine.clock import NEVER, Instant

BUCKETS = 60


class Window:
    """For ever: one bucket that never leaves. The other windows override what differs."""

    kind: ClassVar[str] = "forever"
    key = "forever"  # part of a meter's stored identity
    phrase = "in all"

    def bucket(self, at: Instant) -> int:
        return 0

    def oldest(self, now: Instant) -> int:
        """The earliest bucket that still counts."""
        return self.bucket(now)

    def starts(self, bucket: int) -> Instant:
        return 0

    def leaves(self, bucket: int) -> Instant:
        return NEVER

    def forgets(self, at: Instant) -> Instant:
        """When something that happened `at` stops counting."""
        return self.leaves(self.bucket(at))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Window) and other.key == self.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"<Window {self.key}>"


class OneAction(Window):
    """This action alone: nothing is carried from one action to the next."""

    kind = key = "action"
    phrase = "in one action"


class Sliding(Window):
    """The last `length` microseconds, and at most one bucket more."""

    kind = "sliding"

    def __init__(self, length: int) -> None:
        self.length = length
        self.width = max(length // BUCKETS, 1)
        self.key = f"sliding {length}"
        self.phrase = f"in {clock.describe(length)}"

    def bucket(self, at: Instant) -> int:
        return at // self.width

    def oldest(self, now: Instant) -> int:
        return (now - self.length) // self.width

    def starts(self, bucket: int) -> Instant:
        return bucket * self.width

    def leaves(self, bucket: int) -> Instant:
        return (bucket + 1) * self.width + self.length


class Calendar(Window):
    """A period of the local calendar, which comes from the clock and needs no job to begin."""

    def __init__(self, zone: tzinfo) -> None:
        self.zone = zone
        self.key = f"{self.kind} {zone}"
        self.phrase = f"in one {self.kind}"
        self._latest = (0, 0, 0)  # start, end and bucket: converting time zones is slow

    def number(self, day: date) -> int:
        raise NotImplementedError

    def first_day(self, bucket: int) -> date:
        raise NotImplementedError

    def bucket(self, at: Instant) -> int:
        start, end, bucket = self._latest
        if not start <= at < end:
            bucket = self.number(clock.to_datetime(at).astimezone(self.zone).date())
            self._latest = (self.starts(bucket), self.leaves(bucket), bucket)
        return bucket

    def starts(self, bucket: int) -> Instant:
        day = self.first_day(bucket)
        return clock.from_datetime(datetime(day.year, day.month, day.day, tzinfo=self.zone))

    def leaves(self, bucket: int) -> Instant:
        return self.starts(bucket + 1)


class Day(Calendar):
    kind = "day"

    def number(self, day: date) -> int:
        return day.toordinal()

    def first_day(self, bucket: int) -> date:
        return date.fromordinal(bucket)


class Month(Calendar):
    kind = "month"

    def number(self, day: date) -> int:
        return day.year * 12 + day.month - 1

    def first_day(self, bucket: int) -> date:
        return date(bucket // 12, bucket % 12 + 1, 1)


FOREVER = Window()
ONE_ACTION = OneAction()
