"""The record of one action that waits for a person. `decisions.holds` has the transitions."""

from typing import Literal, TypeAlias

from msgspec import Struct

from breaker.engine.clock import HOUR, Instant
from breaker.engine.state.actions import Action
from breaker.engine.state.trips import Signature

HoldState: TypeAlias = Literal["waiting", "approved", "denied", "used", "expired"]

UNFINISHED = ("waiting", "approved")
HOLD_LASTS = HOUR  # undecided, approved and unused, or denied


class Hold(Struct, kw_only=True, omit_defaults=True):
    id: str
    at: Instant
    state: HoldState
    until: Instant  # when this state lapses
    action: Action  # as it was asked for. It has no row, and counts nowhere.
    binding: str  # `Action.binding()`
    policy_version: int
    subject: str
    rules: tuple[str, ...]  # those that hold it, the one that needs the most people first
    detail: str  # one sentence on why
    approvals: int = 1
    approved_by: tuple[Signature, ...] = ()
    denied_by: Signature | None = None
    decided_at: Instant | None = None
    permit: str | None = None  # the id of the action that used the approval

    @property
    def rule(self) -> str:
        return self.rules[0]

    def state_at(self, now: Instant) -> HoldState:
        """By the clock, so that a hold lapses on time even if nothing has recorded that yet."""
        return "expired" if self.state in UNFINISHED and self.until <= now else self.state
