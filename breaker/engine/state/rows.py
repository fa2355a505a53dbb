"""The state that a decision reads, and the changes that it makes."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from breaker.engine.state.actions import Action
from breaker.engine.state.events import Event
from breaker.engine.state.holds import Hold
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


def _nobody(_: Iterable[Signature]) -> Container[Signature]:
    return ()


def _never_killed(_subject: str) -> Sequence[Wait]:
    return ()


@dataclass
class Rows:
    """One fleet's state. The engine never changes it: its caller absorbs each result's writes."""

    subjects: Table[Subject] = field(default_factory=Table)
    actions: Table[Action] = field(default_factory=Table)
    trips: Table[Trip] = field(default_factory=Table)
    marks: Table[Mark] = field(default_factory=Table)
    holds: Table[Hold] = field(default_factory=Table)
    hold_ids: Table[str] = field(default_factory=Table)  # the latest for each binding
    # Which of some approvals no longer count.
    withdrawn: Callable[[Iterable[Signature]], Container[Signature]] = _nobody
    kills: Mapping[str, Signature] = field(default_factory=dict)  # by subject
    released_kills: Callable[[str], Sequence[Wait]] = _never_killed  # when a subject was last killed

    def absorb(self, writes: "Writes") -> None:
        self.subjects.update(writes.subjects)
        self.actions.update(writes.actions)
        if writes.trips:
            self.trips.update(writes.trips)
        if writes.marks:
            self.marks.update(writes.marks)
        for hold in writes.holds.values():  # only the latest for its binding is ever changed
            self.holds[hold.id], self.hold_ids[hold.binding] = hold, hold.id


class Writes:
    __slots__ = ("actions", "arguments", "events", "holds", "marks", "subjects", "trips")

    def __init__(self) -> None:
        self.subjects: dict[str, Subject] = {}
        self.actions: dict[str, Action] = {}
        self.trips: dict[str, Trip] = {}
        self.marks: dict[str, Mark] = {}
        self.holds: dict[str, Hold] = {}
        self.arguments: dict[str, str] = {}  # of new holds, by id: stored, but too large to be cached
        self.events: list[Event] = []

    def __bool__(self) -> bool:
        return bool(self.subjects or self.actions or self.trips or self.marks or self.holds or self.events)

    def absorb(self, later: "Writes") -> None:
        self.subjects.update(later.subjects)
        self.actions.update(later.actions)
        if later.trips:
            self.trips.update(later.trips)
        if later.marks:
            self.marks.update(later.marks)
        if later.holds:
            self.holds.update(later.holds)
            self.arguments.update(later.arguments)
        self.events += later.events
