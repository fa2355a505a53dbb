"""Whether subjects may act, in a word."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Case, Expression, Q, When

from breaker.engine import clock
from breaker.engine.names import FLEET
from breaker.store.models import Fleet, Kill, SubjectRow, TripRow

LIVE_FOR = 5 * clock.MINUTE
STATES = ("killed", "open", "half_open", "active", "idle")  # the gravest first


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
    live_since = _live_since()

    def status(row: SubjectRow) -> SubjectStatus:
        names = (row.name, FLEET)
        stops = [trips[row.fleet_id, name] for name in names if (row.fleet_id, name) in trips]
        unstopped = ("active" if row.subject.seen_at >= live_since else "idle", None)
        state, trip_id = min(stops, key=lambda stop: stop[0] != "open", default=unstopped)
        if any((fleet, name) in killed for fleet in (row.fleet_id, None) for name in names):
            state = "killed"
        return SubjectStatus(row, state, trip_id)

    return [status(row) for row in rows]


def state_rank(fleet: Fleet | None, kills: Sequence[Kill]) -> Expression:
    """What `statuses` says of a fleet's subjects, in SQL, as a position in `STATES`."""
    killed = {kill.subject for kill in kills if kill.fleet in (fleet, None)}
    trips = TripRow.objects.current().filter(fleet=fleet)
    own = trips.filter(subject=FLEET).values_list("state", flat=True).first()
    everything = Q(pk__isnull=False)
    conditions = [
        everything if FLEET in killed else Q(name__in=killed),
        *(
            everything if own == state else Q(name__in=trips.filter(state=state).values("subject"))
            for state in ("open", "half_open")
        ),
        Q(seen_at__gte=_live_since()),
    ]
    return Case(*(When(one, then=rank) for rank, one in enumerate(conditions)), default=len(conditions))


def _live_since() -> clock.Instant:
    """A whole minute, as the column `seen_at` is."""
    since = clock.now() - LIVE_FOR
    return since - since % clock.MINUTE


def kills_over(kills: Sequence[Kill], fleet: Fleet, subjects: set[str]) -> list[Kill]:
    return [
        kill for kill in kills if kill.fleet_id in (fleet.id, None) and kill.subject in {FLEET, *subjects}
    ]
