"""The record of one opening of a breaker. `breakers` holds the transitions."""

from decimal import Decimal
from typing import Literal, TypeAlias

from msgspec import Struct

from breaker.engine.clock import HOUR, Instant
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.sentences import reworded
from breaker.engine.state.actions import Action

State: TypeAlias = Literal["open", "half_open", "closed", "superseded"]
Verdict: TypeAlias = Literal["passed", "failed", "expired"]
GrantRequest: TypeAlias = Decimal | dict[str, Decimal] | None

CURRENT = ("open", "half_open")
APPROVAL_LASTS = HOUR


class Signature(Struct, frozen=True, omit_defaults=True):
    """A person's part in a decision."""

    actor: str
    at: Instant
    reason: str = ""
    via: str = ""


class Approval(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A request that waits for other people to make the same one."""

    verb: Literal["probe", "reauthorize"]
    signature: Signature
    grant: GrantRequest = None
    actions: int | None = None
    minutes: Decimal | None = None
    false_alarm: bool = False

    def lapsed(self, now: Instant) -> bool:
        return now > self.signature.at + APPROVAL_LASTS

    def agrees(self, other: "Approval") -> bool:
        mine = (self.verb, self.grant, self.actions, self.minutes)
        return mine == (other.verb, other.grant, other.actions, other.minutes)


class Probe(Struct, frozen=True, kw_only=True, omit_defaults=True):
    started_at: Instant
    ends_at: Instant
    size: int
    signatures: tuple[Signature, ...]
    admitted: tuple[str, ...] = ()  # action ids
    passed: int = 0
    verdict: Verdict | None = None
    ended_by: Signature | None = None  # who cut it short. Its verdict is then "failed", as in release 1.0.

    @property
    def slots_left(self) -> int:
        return self.size - len(self.admitted)


class GivenGrant(Struct, frozen=True):
    at: Instant
    actors: tuple[str, ...]
    amounts: dict[str, Quantity]  # by rule


class ScoredStep(Struct, frozen=True, array_like=True):
    """One of the steps behind a loop score."""

    at: Instant  # when it was reported
    action: str
    finding: str  # a phrase that follows the action's name
    score: Quantity  # with this step


class Trip(Struct, kw_only=True, omit_defaults=True):
    id: str
    subject: str
    at: Instant
    state: State
    detail: str  # one sentence on what happened
    policy_version: int
    approvals: int = 1
    # What fired. A pause has none of these.
    rule: str | None = None
    signal: str | None = None
    unit: Unit | None = None
    observed: Quantity | None = None
    limit: Quantity | None = None
    series: tuple[tuple[Instant, Quantity], ...] = ()  # the signal on its way to the limit
    steps: tuple[ScoredStep, ...] = ()
    cause: Action | None = None  # the action that fired the rule or failed the probe
    refused: Action | None = None  # the ask that a budget must have room for
    recent: tuple[Instant, ...] = ()  # the numbers of the subject's last actions
    # What people did.
    paused: Signature | None = None
    acknowledged: Signature | None = None
    pending: tuple[Approval, ...] = ()
    probe: Probe | None = None
    closed_by: tuple[Signature, ...] = ()
    granted: dict[str, Quantity] = {}
    last_grant: GivenGrant | None = None
    false_alarm: bool = False
    ended_at: Instant | None = None
    supersedes: str | None = None
    superseded_by: str | None = None
    probe_failure: str | None = None  # why the probe of the superseded trip failed

    @property
    def decided_at(self) -> Instant:
        """When people last probed it or granted anything, or 0."""
        return max(self.probe.started_at if self.probe else 0, self.last_grant.at if self.last_grant else 0)

    @property
    def sentence(self) -> str:
        """`detail` as people are shown it. What release 1.0 stored is kept for the API, and reworded here."""
        return reworded(self.detail)
