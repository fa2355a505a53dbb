"""Events for the audit log, and who caused them."""

from typing import Any

from msgspec import Struct

from breaker.engine.clock import Instant


class Actor(Struct, frozen=True):
    """Who acted, and through what: "session", "token:ID" or "command line"."""

    name: str
    via: str = ""


SYSTEM = Actor("system")


class Event(Struct, frozen=True, kw_only=True):
    """An entry for the audit log."""

    kind: str
    at: Instant
    by: Actor = SYSTEM
    subject: str = ""
    trip: str = ""
    reason: str = ""
    data: dict[str, Any] = {}
