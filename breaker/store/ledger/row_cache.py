"""Each process's cache of rows. SQL is the only truth: a stamp says when a copy still is."""

import math
import threading
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from breaker.engine.commands import Ask, Asks, Command, Report, Reports
from breaker.engine.policy.model import Policy
from breaker.engine.state.actions import Call
from breaker.engine.state.rows import Rows, Table
from breaker.store.accounts import approvers
from breaker.store.ledger import holds, tables

Row = TypeVar("Row")

CACHED_ROWS = 12_000  # in all fleets together


def read_through(fleet_id: int) -> Rows:
    return Rows(
        subjects=Table(lambda key: tables.SUBJECTS.read(fleet_id, [key])[key]),
        actions=Table(lambda key: tables.ACTIONS.read(fleet_id, [key])[key]),
        trips=Table(lambda key: tables.TRIPS.read(fleet_id, [key])[key]),
        marks=Table(lambda key: tables.MARKS.read(fleet_id, [key])[key]),
        holds=Table(partial(holds.read, fleet_id)),
        hold_ids=Table(partial(holds.latest_id, fleet_id)),
        withdrawn=partial(approvers.withdrawn, fleet_id),
    )


class Wanted(NamedTuple):
    """A fleet's rows, and the calls and action ids that are about to be decided on them."""

    policy: Policy
    rows: Rows
    calls: list[Call]
    ids: list[str]

    @classmethod
    def by(cls, commands: Iterable[Command], policy: Policy, rows: Rows) -> "Wanted":
        items: list[Ask | Report] = []
        for command in commands:
            if isinstance(command, Reports | Asks):
                items += command.items
            elif isinstance(command, Ask):
                items.append(command)
        return cls(policy, rows, [one.call for one in items if one.call], [one.id for one in items if one.id])


def prefetch(fleets: Mapping[int, Wanted]) -> None:
    """Load what will be read, in one query a table for all fleets. Whatever this misses is read through."""
    # A permit that is cached was asked for here, so its subjects and marks are most likely cached too.
    uncached = {key: [it for it in one.ids if it not in one.rows.actions] for key, one in fleets.items()}
    _load(tables.ACTIONS, {key: (one.rows.actions, uncached[key]) for key, one in fleets.items()})
    names: dict[int, set[str]] = {key: set() for key in fleets}
    marks: dict[int, set[str | None]] = {key: set() for key in fleets}
    for key, (policy, rows, calls, _) in fleets.items():
        for call in (*calls, *filter(None, map(rows.actions.get, uncached[key]))):
            subjects = call.subjects()
            names[key].update(subjects.values())
            for signal in policy.marking:
                marks[key].add(signal.mark_key(call, subjects))
    _load(tables.SUBJECTS, {key: (one.rows.subjects, names[key]) for key, one in fleets.items()})
    _load(tables.MARKS, {key: (one.rows.marks, marks[key]) for key, one in fleets.items()})
    trips = {
        key: (one.rows.trips, [subject.trip for name in names[key] if (subject := one.rows.subjects[name])])
        for key, one in fleets.items()
    }
    _load(tables.TRIPS, trips)


def _load(
    source: tables.SqlTable[Row], wanted: Mapping[int, tuple[Table[Row], Iterable[str | None]]]
) -> None:
    missing = {
        fleet_id: absent
        for fleet_id, (table, keys) in wanted.items()
        if (absent := [key for key in keys if key and key not in table])
    }
    for fleet_id, found in source.read_many(missing).items():
        wanted[fleet_id][0].update(found)


class RowCache:
    """A fleet's rows are taken out while its lock is held, and come back only if all went well.

    When it is full, the fleet that was used longest ago gives up rows, and only as many as it must.
    """

    def __init__(self) -> None:
        self._kept: OrderedDict[int, tuple[int, Rows]] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def take(self, fleet_id: int, stamp: int) -> Rows:
        with self._lock:
            kept = self._remove(fleet_id)
        return kept[1] if kept and kept[0] == stamp else read_through(fleet_id)

    def keep(self, fleet_id: int, stamp: int, rows: Rows) -> None:
        with self._lock:
            self._remove(fleet_id)
            self._kept[fleet_id] = (stamp, rows)
            self._size += _size_of(rows)
            while self._size > CACHED_ROWS:
                self._evict(self._size - CACHED_ROWS)

    def _remove(self, fleet_id: int) -> tuple[int, Rows] | None:
        if kept := self._kept.pop(fleet_id, None):
            self._size -= _size_of(kept[1])
        return kept

    def _evict(self, count: int) -> None:
        fleet_id, (_, rows) = next(iter(self._kept.items()))
        if count >= _size_of(rows) // 2:
            self._remove(fleet_id)
            return
        # The same share of each table, oldest first, so that none of them crowds out the others.
        share = count / _size_of(rows)
        for table in _tables_of(rows):
            for key in list(islice(table, math.ceil(share * len(table)))):
                del table[key]
                self._size -= 1


def _tables_of(rows: Rows) -> list[Table[Any]]:
    return [rows.subjects, rows.actions, rows.trips, rows.marks, rows.holds, rows.hold_ids]


def _size_of(rows: Rows) -> int:
    return 1 + sum(map(len, _tables_of(rows)))


cached = RowCache()
