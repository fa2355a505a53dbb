"""Meters and marks: the small, bounded state behind a signal."""

from msgspec import Raw, Struct

from breaker.engine.clock import NEVER, Instant
from breaker.engine.quantities import Quantity
from breaker.engine.windows import Window


class Tally(Struct, frozen=True, omit_defaults=True, gc=False):
    """A sum over a window, in buckets. It is replaced, never changed, so copies can share it."""

    sum: Quantity = 0
    first: int = 0  # no bucket is earlier, so most readings need not look at them
    buckets: dict[int, Quantity] = {}

    def total(self, window: Window, now: Instant) -> Quantity:
        if not self.buckets:
            return 0
        oldest = window.oldest(now)
        if self.first >= oldest:
            return self.sum
        return sum(value for bucket, value in self.buckets.items() if bucket >= oldest)

    def plus(self, amount: Quantity, window: Window, at: Instant, now: Instant) -> "Tally":
        """With `amount` added at `at`, and without what has left the window."""
        oldest = window.oldest(now)
        if self.buckets and self.first >= oldest:
            total, first, buckets = self.sum, self.first, self.buckets.copy()
        else:
            buckets = {bucket: value for bucket, value in self.buckets.items() if bucket >= oldest}
            total, first = sum(buckets.values()), min(buckets, default=NEVER)
        bucket = window.bucket(at)
        if bucket >= oldest and amount:
            buckets[bucket] = buckets.get(bucket, 0) + amount
            total += amount
            if bucket < first:
                first = bucket
        return Tally(total, first, buckets) if buckets else EMPTY

    def live(self, window: Window, now: Instant) -> list[tuple[int, Quantity]]:
        """The buckets that still count, oldest first."""
        oldest = window.oldest(now)
        return sorted(entry for entry in self.buckets.items() if entry[0] >= oldest)

    def sheds(self, amount: Quantity, window: Window, now: Instant) -> Instant:
        """When `amount` will have left the window."""
        for bucket, value in self.live(window, now):
            amount -= value
            if amount <= 0:
                return window.leaves(bucket)
        return NEVER


EMPTY = Tally()
NO_MEMORY = Raw()


class Grant(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """Extra room on one budget rule, given by a person."""

    rule: str
    limit: Quantity = 0  # the rule's at the time, to know it by if it is renamed
    amount: Quantity
    until: Instant
    covered: Tally = EMPTY  # the spending that it paid for, which stays paid for after `until`
    action: str | None = None  # with `window: action`, the one action that took it


class Meter(Struct, omit_defaults=True, gc=False):
    """One signal's count for one subject. Assign to its fields; never change their values in place."""

    tally: Tally = EMPTY
    base: Tally = EMPTY  # what a rate is a share of
    reserved: Quantity = 0
    grants: tuple[Grant, ...] = ()
    since: Instant = 0  # the first action that it saw, for signals that learn
    latest: Quantity | None = None  # the last reading, for signals that are no sum
    peaks: dict[Instant, Quantity] | None = None
    memory: Raw = NO_MEMORY  # anything else that a signal keeps, as JSON that only it reads


class Mark(Struct, kw_only=True, omit_defaults=True, gc=False):
    """What a signal remembers of one item, such as a target. Each is a row, so a meter stays small."""

    subject: str
    at: Instant = 0
    keep_until: Instant = NEVER
    tally: Tally = EMPTY
    note: str | None = None
