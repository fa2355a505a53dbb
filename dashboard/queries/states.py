"""Whether subjects may act, in a word."""

from collections.abc import Sequence
from typing import NamedTuple

from breaker.engine import clock
from breaker.engine.names import FLEET
from breaker.store.models import Fleet, Kill, SubjectRow, TripRow

LIVE_FOR = 5 * clock.MINUTE


class SubjectStatus(NamedTuple):
    row: SubjectRow
    state: str  # one that the badge knows
    trip: str | None  # the id of the trip that stops it


def statuses(rows: Sequence[SubjectRow], kills: Sequence[Kill]) -> list[SubjectStatus]:
    """A kill or a trip of the whole fleet counts too."""
    found = TripRow.objects.current().filter(
        fleet_id__in={row.fleet_id for row in rows}, subject__in={FLEET, *(row.name for row in rows)}
    )
    trips = {
        (fleet, subject): (state, trip_id)
        for fleet, subject, state, trip_id in found.values_list("fleet_id", "subject", "state", "id")
    }
    killed = {(kill.fleet_id, kill.subject) for kill in kills}
    live_since = clock.now() - LIVE_FOR

    def status(row: SubjectRow) -> SubjectStatus:
        names = (row.name, FLEET)
        stops = [trips[row.fleet_id, name] for name in names if (row.fleet_id, name) in trips]
        unstopped = ("active" if row.subject.seen_at >= live_since else "idle", None)
        state, trip_id = min(stops, key=lambda stop: stop[0] != "open", default=unstopped)
        if any((fleet, name) in killed for fleet in (row.fleet_id, None) for name in names):
            state = "killed"
        return SubjectStatus(row, state, trip_id)

    return [status(row) for row in rows]


def kills_over(kills: Sequence[Kill], fleet: Fleet, subjects: set[str]) -> list[Kill]:
    return [
        kill for kill in kills if kill.fleet_id in (fleet.id, None) and kill.subject in {FLEET, *subjects}
    ]
