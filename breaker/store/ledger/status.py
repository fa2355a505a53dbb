"""Whether subjects are stopped, read without any lock."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from breaker.engine import clock
from breaker.engine.answers import Refusal
from breaker.engine.decisions.draft import Draft
from breaker.engine.decisions.stops import stops
from breaker.engine.policy.model import Policy
from breaker.engine.state.rows import Rows
from breaker.engine.state.subjects import Subject
from breaker.store import codec
from breaker.store.ledger import kill_cache
from breaker.store.models import TripRow
from breaker.store.sql import KEYS_PER_QUERY, placeholders, query


class Stamps(NamedTuple):
    """While these stay the same, so does every answer about what is stopped in a fleet."""

    trips: int
    kills: int | None


class Status:
    """A fleet's kills, and the breakers of some of its subjects."""

    def __init__(self, fleet_id: int, stamps: Stamps, subjects: Collection[str]) -> None:
        self.stamps = stamps
        self.kill_cache = kill_cache.current(stamps.kills)
        rows = Rows(kills=self.kill_cache.kills_of(fleet_id))
        names = list(subjects)
        for start in range(0, len(names), KEYS_PER_QUERY):
            found = TripRow.objects.filter(
                fleet_id=fleet_id, subject__in=names[start : start + KEYS_PER_QUERY]
            )
            for trip in map(codec.TRIP.load, found.current().values_list("data", flat=True)):
                rows.trips[trip.id] = trip
                rows.subjects[trip.subject] = Subject(first_at=trip.at, trip=trip.id)
        self.kills = {subject: kill.at for subject, kill in sorted(rows.kills.items())}
        self._draft = Draft(Policy(), rows, clock.now())

    def stops(self, subjects: Collection[str]) -> list[Refusal]:
        return stops(self._draft, subjects)


def stamps(fleet_ids: Iterable[int]) -> dict[int, Stamps]:
    """One cheap query. A fleet that is gone is left out."""
    ids = list(fleet_ids)
    rows = query(
        "SELECT id, trips_stamp, (SELECT latches_stamp FROM store_installation) FROM store_fleet"  # noqa: S608
        f" WHERE id IN {placeholders(len(ids))}",
        ids,
    )
    return {fleet_id: Stamps(*rest) for fleet_id, *rest in rows}


def read(subjects_by_fleet: Mapping[int, Collection[str]]) -> dict[int, Status]:
    """The stamps are read first, so a change in between shows as a stamp that is out of date."""
    found = stamps(subjects_by_fleet).items()
    return {fleet_id: Status(fleet_id, seen, subjects_by_fleet[fleet_id]) for fleet_id, seen in found}


def ping() -> None:
    """Raises unless the database answers, and has its tables."""
    stamps([0])
