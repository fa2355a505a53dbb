"""What was going on at the moment of a stop or a resume."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db import connection

from breaker.engine.clock import Instant
from breaker.engine.names import FLEET
from breaker.engine.state.actions import Action
from breaker.engine.state.trips import Trip
from breaker.store import codec
from breaker.store.ledger import tables
from breaker.store.models import ActionRow, Fleet

IN_FLIGHT_KEPT = 200
SEARCHES_BEFORE_SORTING = 8


def in_flight(fleet_id: int | None, subject: str) -> tuple[list[Action], int]:
    """A subject's open permits, in one fleet or all: those that expire first, and how many there are."""
    # The index begins with the fleet.
    fleets = Fleet.objects.values_list("id", flat=True) if fleet_id is None else [fleet_id]
    permits = ActionRow.objects.in_flight(subject).filter(fleet_id__in=fleets)
    first = permits.order_by("open_until").values("id")[:IN_FLIGHT_KEPT]
    texts = ActionRow.objects.filter(id__in=first).order_by("open_until").values_list("data", flat=True)
    actions = [codec.ACTION.load(text) for text in texts]
    return actions, len(actions) if len(actions) < IN_FLIGHT_KEPT else permits.count()


def for_audit(actions: list[Action], count: int) -> dict[str, Any]:
    listed = [{"id": one.id, "agent": one.agent, "action": one.action, "run": one.run} for one in actions]
    return {"in_flight": listed, "in_flight_count": count}


class EvidenceCollector:
    """Gathers evidence while a fleet is locked, at a cost of trips plus permits rather than their product.

    An outage opens hundreds of breakers in one transaction, so after a few searches of the open
    permits it sorts them by subject, once.
    """

    def __init__(self, fleet_id: int) -> None:
        self.fleet_id = fleet_id
        self._searches = 0
        self._permits: dict[str, dict[str, Instant]] | None = None  # expiries by subject, then by id

    def note_written(self, written: Iterable[Action]) -> None:
        if self._permits is None:
            return
        for action in written:
            for subject in action.subjects().values():
                if action.state == "open" and action.expires_at:
                    self._permits[subject][action.id] = action.expires_at
                else:
                    self._permits[subject].pop(action.id, None)

    def in_flight(self, subject: str) -> tuple[list[Action], int]:
        self._searches += 1
        if self._searches <= SEARCHES_BEFORE_SORTING:
            return in_flight(self.fleet_id, subject)
        if self._permits is None:
            self._permits = self._sort()
        permits = self._permits[subject]
        first = heapq.nsmallest(IN_FLIGHT_KEPT, permits, key=permits.__getitem__)
        return list(filter(None, tables.ACTIONS.read(self.fleet_id, first).values())), len(permits)

    def collect_evidence(self, trip: Trip) -> codec.Evidence:
        """Store the evidence of a trip that has just been written."""
        numbers = ", ".join(map(str, trip.recent or [0]))
        with connection.cursor() as cursor:  # plain SQL: the ORM would cost more than all the rest
            cursor.execute(
                f"SELECT data FROM store_action WHERE fleet_id = %s AND number IN ({numbers})"  # noqa: S608
                " ORDER BY number DESC",
                [self.fleet_id],
            )
            recent = [codec.ACTION.load(text) for (text,) in cursor.fetchall()]
            found = codec.Evidence(recent, *self.in_flight(trip.subject))
            text = codec.EVIDENCE.dump(found)
            cursor.execute("UPDATE store_trip SET evidence_data = %s WHERE id = %s", [text, trip.id])
        return found

    def _sort(self) -> dict[str, dict[str, Instant]]:
        permits: dict[str, dict[str, Instant]] = defaultdict(dict)
        rows = ActionRow.objects.filter(fleet_id=self.fleet_id).in_flight(FLEET)
        for key, expires_at, *columns in rows.values_list("key", "open_until", *tables.SUBJECT_COLUMNS):
            for subject in tables.subjects_of(*columns):
                permits[subject][key] = expires_at
        return permits
