"""What each audit event does to an incident at a paging service."""

from collections.abc import Collection
from typing import Literal, TypeAlias

from breaker.store.models import AuditEntry

Step: TypeAlias = Literal["open", "acknowledge", "resolve"]

OPENING_KINDS = ("tripped", "held", "killed")
# For each later event of an incident: the event that opened it, and what becomes of it.
_LATER: dict[str, tuple[str, Step]] = {
    "acknowledged": ("tripped", "acknowledge"),
    "probe_started": ("tripped", "acknowledge"),
    "reauthorized": ("tripped", "resolve"),
    "hold_approved": ("held", "resolve"),
    "hold_denied": ("held", "resolve"),
    "hold_expired": ("held", "resolve"),
    "released": ("killed", "resolve"),
}
_WITHOUT_EFFECT = ("approval_given", "approvals_raised", "probe_ended")


def step_of(kind: str) -> Step:
    return _LATER[kind][1] if kind in _LATER else "open"


def is_paged(entry: AuditEntry, events: Collection[str]) -> bool:
    """A pager that hears of a stop or hold also hears of its end, whatever its `events`."""
    if entry.kind in _WITHOUT_EFFECT or entry.data.get("supersedes"):
        return False
    return (_LATER[entry.kind][0] if entry.kind in _LATER else entry.kind) in events
