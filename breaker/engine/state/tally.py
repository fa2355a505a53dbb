"""A sum over a window, in buckets."""

from collections.abc import Mapping
from decimal import Decimal

from msgspec import Struct

from breaker.engine.clock import NEVER, Instant
from breaker.engine.quantities import Quantity
from breaker.engine.state.windows import Window


class Tally(Struct, frozen=True, array_like=True, gc=False):
    """It is replaced, never changed, so copies can share it.

    Every decision copies and stores several of these, yet touches only their two ends. So the buckets
    before the last stay text, which costs the same however many there are.
    """

    sum: Quantity = 0
    first: int = NEVER
    last: int = -1
    last_amount: Quantity = 0
    earlier: str = ""  # "BUCKET:AMOUNT " for each, oldest first

    @classmethod
    def of(cls, buckets: Mapping[int, Quantity]) -> "Tally":
        if not buckets:
            return EMPTY
        *earlier, (last, last_amount) = sorted(buckets.items())
        text = "".join(f"{bucket}:{amount} " for bucket, amount in earlier)
        return cls(sum(buckets.values()), min(buckets), last, last_amount, text)

    def buckets(self) -> dict[int, Quantity]:
        """Oldest first, with those that have left the window since the last addition."""
        if self.first == NEVER:
            return {}
        entries = (entry.partition(":") for entry in self.earlier.split())
        return {int(bucket): _read(amount) for bucket, _, amount in entries} | {self.last: self.last_amount}

    def total(self, window: Window, now: Instant) -> Quantity:
        if self.first == NEVER:
            return 0
        oldest = window.oldest(now)
        return self.sum if self.first >= oldest else self._since(oldest).sum

    def plus(self, amount: Quantity, window: Window, at: Instant, now: Instant) -> "Tally":
        """With `amount` added at `at`, and without what has left the window."""
        oldest, bucket = window.oldest(now), window.bucket(at)
        kept = self if self.first >= oldest else self._since(oldest)
        if bucket == kept.last:
            return Tally(kept.sum + amount, kept.first, bucket, kept.last_amount + amount, kept.earlier)
        if bucket < oldest or not amount:
            return kept
        if kept.first == NEVER:
            return Tally(amount, bucket, bucket, amount)
        if bucket > kept.last:
            earlier = f"{kept.earlier}{kept.last}:{kept.last_amount} "
            return Tally(kept.sum + amount, kept.first, bucket, amount, earlier)
        return kept._plus_earlier(amount, bucket)

    def live(self, window: Window, now: Instant) -> list[tuple[int, Quantity]]:
        """The buckets that still count, oldest first."""
        return list(self._since(window.oldest(now)).buckets().items())

    def sheds(self, amount: Quantity, window: Window, now: Instant) -> Instant:
        """When `amount` will have left the window."""
        for bucket, value in self.live(window, now):
            amount -= value
            if amount <= 0:
                return window.leaves(bucket)
        return NEVER

    def _since(self, oldest: int) -> "Tally":
        if self.last < oldest:
            return EMPTY
        total, first, earlier = self.sum, self.first, self.earlier
        while first < oldest:
            entry, _, earlier = earlier.partition(" ")
            total -= _read(entry.partition(":")[2])
            first = int(earlier[: earlier.index(":")]) if earlier else self.last
        return Tally(total, first, self.last, self.last_amount, earlier)

    def _plus_earlier(self, amount: Quantity, bucket: int) -> "Tally":
        """For a late report."""
        before, found, rest = f" {self.earlier}".partition(f" {bucket}:")
        if not found:
            return Tally.of(self.buckets() | {bucket: amount})
        stored, _, after = rest.partition(" ")
        earlier = f"{before}{found}{_read(stored) + amount} {after}"[1:]
        return Tally(self.sum + amount, self.first, self.last, self.last_amount, earlier)


EMPTY = Tally()


def _read(amount: str) -> Quantity:
    return int(amount) if amount.lstrip("-").isdigit() else Decimal(amount)
