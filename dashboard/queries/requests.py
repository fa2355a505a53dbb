"""Requests to resume that wait for another person."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from breaker.engine.decisions.trip_log import terms
from breaker.engine.state.trips import Approval
from breaker.store import decisions
from breaker.store.models import TripRow


@dataclass
class Request:
    """What one person asked for, on the same terms, for one trip or several."""

    approval: Approval
    subject: str  # of its first trip
    people: int  # how many it takes
    made_at: dict[str, int] = field(default_factory=dict)  # by trip id

    @property
    def size(self) -> int:
        return len(self.made_at)


def waiting(rows: Sequence[TripRow]) -> list[Request]:
    found: dict[tuple[str, ...], Request] = {}
    pending = decisions.pending_by_trip(rows)
    for row in rows:
        for one in pending[row.id]:
            key = (one.signature.actor, one.signature.reason, one.verb, repr(terms(one)))
            request = found.setdefault(key, Request(one, row.subject, row.trip.approvals))
            request.made_at[row.id] = one.signature.at
    return list(found.values())


def completed(rows: Sequence[TripRow], made_at: str) -> bool:
    """Whether the request made at that time got its approvals, and no probe has failed since."""
    trips = (row.trip for row in rows if row.state != "superseded")
    signed = (
        one for trip in trips for one in (*trip.closed_by, *(trip.probe.signatures if trip.probe else ()))
    )
    return any(str(one.at) == made_at for one in signed)
