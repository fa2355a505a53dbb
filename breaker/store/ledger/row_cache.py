"""Each process's cache of policies and rows. SQL is the only truth: a stamp says when a copy still is."""

import threading
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from breaker.engine.commands import Ask, Command, Reports
from breaker.engine.parsing import parse_policy
from breaker.engine.policy.model import Policy
from breaker.engine.state.actions import Call
from breaker.engine.state.rows import Rows, Table
from breaker.store.ledger import tables
from breaker.store.models import PolicyVersion

CACHED_ROWS = 12_000  # in all fleets together


@lru_cache(maxsize=256)
def policy_at(fleet_id: int, version: int, stamp: int) -> Policy:
    if version == 0:  # a fleet that is being made
        return Policy()
    stored = PolicyVersion.objects.get(fleet_id=fleet_id, number=version)
    return replace(parse_policy(stored.text), version=version, slots=stored.slots)


def read_through(fleet_id: int) -> Rows:
    return Rows(
        subjects=Table(lambda key: tables.SUBJECTS.read(fleet_id, [key])[key]),
        actions=Table(lambda key: tables.ACTIONS.read(fleet_id, [key])[key]),
        trips=Table(lambda key: tables.TRIPS.read(fleet_id, [key])[key]),
        marks=Table(lambda key: tables.MARKS.read(fleet_id, [key])[key]),
    )


def prefetch(fleet_id: int, policy: Policy, rows: Rows, commands: Iterable[Command]) -> None:
    """Load what agents' commands will read in a few queries. Whatever this misses is read through."""
    calls: list[Call] = []
    ids: list[str] = []
    for command in commands:
        for item in (
            command.items if isinstance(command, Reports) else (command,) if isinstance(command, Ask) else ()
        ):
            if item.call:
                calls.append(item.call)
            if item.id:
                ids.append(item.id)
    rows.actions.update(tables.ACTIONS.read(fleet_id, [key for key in ids if key not in rows.actions]))
    calls.extend(filter(None, map(rows.actions.get, ids)))
    prefetch_calls(fleet_id, policy, rows, calls)


def prefetch_calls(fleet_id: int, policy: Policy, rows: Rows, calls: Iterable[Call]) -> None:
    names: set[str] = set()
    marks: set[str | None] = set()
    marking = policy.marking
    for call in calls:
        subjects = call.subjects()
        names.update(subjects.values())
        for signal in marking:
            marks.add(signal.mark_key(call, subjects))
    rows.subjects.update(
        tables.SUBJECTS.read(fleet_id, [name for name in names if name not in rows.subjects])
    )
    rows.marks.update(tables.MARKS.read(fleet_id, [key for key in marks if key and key not in rows.marks]))
    trips = [subject.trip for name in names if (subject := rows.subjects[name]) and subject.trip]
    rows.trips.update(tables.TRIPS.read(fleet_id, [key for key in trips if key not in rows.trips]))


class RowCache:
    """A fleet's rows are taken out while its lock is held, and come back only if all went well."""

    def __init__(self) -> None:
        self._kept: OrderedDict[int, tuple[int, Rows, int]] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def take(self, fleet_id: int, stamp: int) -> Rows:
        with self._lock:
            kept = self._kept.pop(fleet_id, None)
            self._size -= kept[2] if kept else 0
        return kept[1] if kept and kept[0] == stamp else read_through(fleet_id)

    def keep(self, fleet_id: int, stamp: int, rows: Rows) -> None:
        size = 1 + len(rows.subjects) + len(rows.actions) + len(rows.trips) + len(rows.marks)
        with self._lock:
            self._kept[fleet_id] = (stamp, rows, size)
            self._size += size
            while self._size > CACHED_ROWS:
                self._size -= self._kept.popitem(last=False)[1][2]


cached = RowCache()
