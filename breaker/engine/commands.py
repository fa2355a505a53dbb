"""Everything that can be asked of the engine, already parsed and valid.

What agents send is not `kw_only`, since that would double the cost of pickling it for the decider.
"""

from decimal import Decimal
from typing import TypeAlias

from msgspec import Struct

from breaker.engine.clock import Instant
from breaker.engine.pricing.prices import Usage
from breaker.engine.state.actions import Call, Outcome
from breaker.engine.state.content import Content
from breaker.engine.state.events import SYSTEM, Actor
from breaker.engine.state.figures import Figures
from breaker.engine.state.links import Link
from breaker.engine.state.trips import GrantRequest, Signature

__all__ = [
    "DEFAULT_TTL_SECONDS",
    "SYSTEM",
    "Acknowledge",
    "Actor",
    "AgentCommand",
    "ApproveHold",
    "Ask",
    "Asks",
    "Command",
    "Decision",
    "DenyHold",
    "Expire",
    "Figures",
    "GrantRequest",
    "Links",
    "Pause",
    "Reauthorize",
    "Report",
    "Reports",
    "StartProbe",
    "Usage",
]

DEFAULT_TTL_SECONDS = 300


class Ask(Struct, gc=False):
    call: Call
    figures: Figures
    id: str | None = None
    ttl_seconds: int | Decimal = DEFAULT_TTL_SECONDS
    arguments: str | None = None  # from `pack_arguments`. With None, the policy's `tools` read nothing.
    pinned_labels: tuple[str, ...] = ()  # the keys of labels that the token gave, which no argument replaces
    report_optional: bool = False  # whether it may rightly never be reported
    links: tuple[str, ...] = ()  # in `Asks`, the keys by which a later request finds the permit


class Asks(Struct, gc=False):
    """One or more asks that are granted together or not at all."""

    items: list[Ask]


class Links(Struct, gc=False):
    """Lets later requests find an action by each of the keys."""

    keys: list[str]
    link: Link


class Report(Struct, gc=False):
    """Settles the permit `id` if there is one, and otherwise records `call`, if there is one."""

    figures: Figures
    id: str | None = None
    call: Call | None = None
    id_is_unique: bool = False  # in the whole fleet, so any other report with it is of the same action
    partial_call: Call | None = None  # in place of `call`, if it names only an agent or only an action
    at: Instant | None = None
    outcome: Outcome = "ok"
    result: Content | None = None  # an anomaly's detail too
    error: Content | None = None
    arguments: str | None = None  # as on an Ask
    pinned_labels: tuple[str, ...] = ()


class Reports(Struct, gc=False):
    """One request's reports, which are recorded together or not at all."""

    items: list[Report]
    pinned_agent: str | None = None


class Expire(Struct, frozen=True):
    """Permits, probes and holds whose time has run out."""

    actions: tuple[str, ...] = ()
    trips: tuple[str, ...] = ()
    holds: tuple[str, ...] = ()


class Pause(Struct, frozen=True, kw_only=True):
    subject: str
    by: Actor
    reason: str = ""


class Acknowledge(Struct, frozen=True, kw_only=True):
    trip: str
    by: Actor
    reason: str = ""


class StartProbe(Struct, frozen=True, kw_only=True):
    trip: str
    by: Actor
    reason: str
    grant: GrantRequest = None
    actions: int = 3
    minutes: Decimal = Decimal(15)
    withdrawn: frozenset[Signature] = frozenset()  # earlier approvals that no longer count
    seen: Instant | None = None  # the trip's `decided_at` on the person's page: see `decisions.colleagues`


class Reauthorize(Struct, frozen=True, kw_only=True):
    trip: str
    by: Actor
    reason: str
    grant: GrantRequest = None
    false_alarm: bool = False
    withdrawn: frozenset[Signature] = frozenset()
    seen: Instant | None = None


class ApproveHold(Struct, frozen=True, kw_only=True):
    hold: str
    by: Actor
    reason: str


class DenyHold(Struct, frozen=True, kw_only=True):
    hold: str
    by: Actor
    reason: str = ""


Decision: TypeAlias = Pause | Acknowledge | StartProbe | Reauthorize
AgentCommand: TypeAlias = Ask | Asks | Reports | Links
Command: TypeAlias = AgentCommand | Expire | Decision | ApproveHold | DenyHold
