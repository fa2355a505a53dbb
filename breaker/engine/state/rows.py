"""The state that a decision reads, and the changes that it makes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from breaker.engine.state.actions import Action
from breaker.engine.state.events import Event
from breaker.engine.state.meters import Mark
from breaker.engine.state.subjects import Subject
from breaker.engine.state.trips import Signature, Trip
from breaker.engine.state.waits import Wait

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
    released_kills: Mapping[str, Sequence[Wait]] = field(default_factory=dict)  # the latest, by subject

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
