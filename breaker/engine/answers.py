"""What the engine answers."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from breaker.engine.clock import Instant
from breaker.engine.quantities import Quantity
from breaker.engine.signals import Signal
from breaker.engine.state.holds import Hold
from breaker.engine.state.trips import Trip

Reason: TypeAlias = Literal["killed", "open", "half_open", "capped", "reserved", "held", "denied"]


class NearLimit(Struct, frozen=True, gc=False):
    rule: str
    subject: str
    used: Quantity
    limit: Quantity
    signal: Signal


class Permit(Struct, frozen=True, gc=False):
    id: str
    expires_at: Instant
    probe: bool
    warnings: list[NearLimit]
    observing: bool = False  # the policy has `mode: observe`


class Permits(Struct, frozen=True, gc=False):
    """The answer to `Asks`, with what the policy adds to a model's request."""

    items: list[Permit]
    tell_model: bool
    pinned: tuple[str, ...]  # the texts for the first ask


class Refusal(Struct, frozen=True, kw_only=True, gc=False):
    reason: Reason
    subject: str
    detail: str
    rule: str | None = None
    trip: str | None = None
    hold: str | None = None
    retry_after_seconds: int | None = None

    @property
    def status(self) -> int:
        if self.reason in ("killed", "open", "half_open"):
            return 423
        return 403 if self.retry_after_seconds is None else 429


class Receipt(Struct, frozen=True, gc=False):
    recorded: int
    duplicates: int
    unknown: list[str]
    stops: list[Refusal]
    warnings: Sequence[NearLimit] = ()  # the last report's, unless the policy only observes


class Decided(Struct, frozen=True):
    """The trip after a person's request. `waiting` means that more people must agree first."""

    trip: Trip
    opened: bool = False
    waiting: bool = False


Answer: TypeAlias = Permit | Permits | Refusal | Receipt | Decided | Hold | None
