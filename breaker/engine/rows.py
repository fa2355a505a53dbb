"""The state that a decision reads, and the draft that it writes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from breaker.engine.actions import Action
from breaker.engine.answers import Event
from breaker.engine.clock import Instant
from breaker.engine.meters import Mark, Meter
from breaker.engine.subjects import Subject
from breaker.engine.trips import Signature, Trip

if TYPE_CHECKING:
    from breaker.engine.policy import Policy

Row = TypeVar("Row")


class Table(dict[str, Row | None]):
    """Rows by key, None where there is none. With `load` it reads through, and remembers the answer."""

    def __init__(self, load: Callable[[str], Row | None] | None = None) -> None:
        super().__init__()
        self.load = load

    def __missing__(self, key: str) -> Row | None:
        if self.load is None:
            return None
        row = self[key] = self.load(key)
        return row


@dataclass
class Rows:
    """One fleet's state. The engine never changes it: its caller absorbs each result's writes."""

    subjects: Table[Subject] = field(default_factory=Table)
    actions: Table[Action] = field(default_factory=Table)
    trips: Table[Trip] = field(default_factory=Table)
    marks: Table[Mark] = field(default_factory=Table)
    kills: Mapping[str, Signature] = field(default_factory=dict)  # by subject

    def absorb(self, writes: "Writes") -> None:
        self.subjects.update(writes.subjects)
        self.actions.update(writes.actions)
        self.trips.update(writes.trips)
        self.marks.update(writes.marks)


class Writes:
    __slots__ = ("actions", "events", "marks", "subjects", "trips")

    def __init__(self) -> None:
        self.subjects: dict[str, Subject] = {}
        self.actions: dict[str, Action] = {}
        self.trips: dict[str, Trip] = {}
        self.marks: dict[str, Mark] = {}
        self.events: list[Event] = []

    def __bool__(self) -> bool:
        return bool(self.subjects or self.actions or self.trips or self.marks or self.events)

    def absorb(self, later: "Writes") -> None:
        self.subjects.update(later.subjects)
        self.actions.update(later.actions)
        self.trips.update(later.trips)
        self.marks.update(later.marks)
        self.events.extend(later.events)


class Draft:
    """One command's view of the rows. A row is copied before it is edited, so a draft can be dropped."""

    __slots__ = ("now", "policy", "rows", "writes")

    def __init__(self, policy: "Policy", rows: Rows, now: Instant) -> None:
        self.policy = policy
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
            if subject.policy_version != self.policy.version:
                self._drop_unused_meters(subject)
            self.writes.subjects[name] = subject
        return subject

    def edit_trip(self, trip: Trip) -> Trip:
        if trip.id not in self.writes.trips:
            self.writes.trips[trip.id] = replace(trip)
        return self.writes.trips[trip.id]

    def _drop_unused_meters(self, subject: Subject) -> None:
        """A slot is "VERSION.RANDOM". Those of a later version are being filled for a policy on its way."""
        policy = self.policy
        subject.meters = {
            slot: meter
            for slot, meter in subject.meters.items()
            if slot in policy.by_slot or int(slot.partition(".")[0]) > policy.version
        }
        subject.policy_version = policy.version


def edit_meter(subject: Subject, slot: str) -> Meter:
    """A meter of a subject that is being edited."""
    stored = subject.meters.get(slot)
    meter = subject.meters[slot] = Meter() if stored is None else replace(stored)
    return meter
