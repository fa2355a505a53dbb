"""Copy-on-write access to a fleet's rows."""

from collections.abc import Container

from msgspec.structs import replace

from breaker.engine.clock import Instant
from breaker.engine.state.actions import Action
from breaker.engine.state.holds import Hold
from breaker.engine.state.meters import Mark, Meter
from breaker.engine.state.rows import Rows, Writes
from breaker.engine.state.subjects import Subject
from breaker.engine.state.trips import Trip


class RowEditor:
    """One command's view of the rows. A row is copied before it is edited, so the edits can be dropped."""

    __slots__ = ("_policy_version", "_slots", "now", "rows", "writes")

    def __init__(self, rows: Rows, now: Instant, policy_version: int, slots: Container[str]) -> None:
        """`slots` are the meters that this version of the policy uses."""
        self._policy_version = policy_version
        self._slots = slots
        self.rows = rows
        self.now = now
        self.writes = Writes()

    def discard(self) -> None:
        self.writes = Writes()

    def subject(self, name: str) -> Subject | None:
        return self.writes.subjects.get(name) or self.rows.subjects[name]

    def action(self, action_id: str) -> Action | None:
        return self.writes.actions.get(action_id) or self.rows.actions[action_id]

    def trip(self, trip_id: str) -> Trip | None:
        return self.writes.trips.get(trip_id) or self.rows.trips[trip_id]

    def hold(self, hold_id: str) -> Hold | None:
        return self.writes.holds.get(hold_id) or self.rows.holds[hold_id]

    def mark(self, key: str) -> Mark | None:
        return self.writes.marks.get(key) or self.rows.marks[key]

    def current_trip(self, name: str) -> Trip | None:
        subject = self.writes.subjects.get(name) or self.rows.subjects[name]
        if subject is None or subject.trip is None:
            return None
        trip = self.trip(subject.trip)
        if trip is None:
            raise LookupError(f"{name} is held open by the trip {subject.trip}, which is missing.")
        return trip

    def edit_subject(self, name: str) -> Subject:
        subject = self.writes.subjects.get(name)
        if subject is None:
            stored = self.rows.subjects[name]
            if stored is None:
                subject = Subject(first_at=self.now, seen_at=self.now)
            else:
                subject = replace(stored)
                subject.meters = stored.meters.copy()
            if subject.policy_version != self._policy_version:
                self._drop_unused_meters(subject)
            self.writes.subjects[name] = subject
        return subject

    def edit_trip(self, trip: Trip) -> Trip:
        if trip.id not in self.writes.trips:
            self.writes.trips[trip.id] = replace(trip)
        return self.writes.trips[trip.id]

    def _drop_unused_meters(self, subject: Subject) -> None:
        """A slot is "VERSION.RANDOM". Those of a later version are being filled for a policy on its way."""
        subject.meters = {
            slot: meter
            for slot, meter in subject.meters.items()
            if slot in self._slots or int(slot.partition(".")[0]) > self._policy_version
        }
        subject.policy_version = self._policy_version


def edit_meter(subject: Subject, slot: str) -> Meter:
    """A meter of a subject that is being edited."""
    stored = subject.meters.get(slot)
    meter = subject.meters[slot] = Meter() if stored is None else replace(stored)
    return meter
