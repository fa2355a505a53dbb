"""Locking and updating fleets' own rows, any number in one statement."""

from collections.abc import Collection, Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from django.db import connection

from breaker.store.sql import placeholders, query


class Head(NamedTuple):
    """The fleet's row, as read under its lock."""

    id: int
    name: str
    policy_version: int
    clock: int
    next_expiry: int
    state_stamp: int
    policy_stamp: int
    trips_stamp: int
    counts: str
    latches_stamp: int | None
    rewound_at: int = 0
    rewound_by: int = 0
    rewinding: bool = False


_ELSEWHERE = {"latches_stamp": "(SELECT latches_stamp FROM store_installation)"}
_SELECT = f"SELECT {', '.join(_ELSEWHERE.get(name, name) for name in Head._fields)} FROM store_fleet"  # noqa: S608
_CHANGING = (
    "clock",
    "next_expiry",
    "state_stamp",
    "trips_stamp",
    "counts",
    "rewound_at",
    "rewound_by",
    "rewinding",
)
_row_of = attrgetter("id", *_CHANGING)
_NEW_VALUES = ", ".join(f"column{number}" for number in range(2, len(_CHANGING) + 2))
_UPDATE_ONE = f"UPDATE store_fleet SET {' = %s, '.join(_CHANGING)} = %s WHERE id = %s"  # noqa: S608


def lock(names: Collection[str], *, wait: bool) -> list[Head]:
    """Without `wait`, a fleet that someone else has locked is left out.

    SQLite has no row locks, and needs none: its transactions begin by taking the only write lock.
    """
    sql = f"{_SELECT} WHERE name IN {placeholders(len(names))}"
    if connection.features.has_select_for_update:
        sql += " FOR NO KEY UPDATE" if wait else " FOR NO KEY UPDATE SKIP LOCKED"
    return [Head(*row) for row in query(sql, list(names))]


def save(heads: Sequence[Head]) -> None:
    if not heads:
        return
    rows = [*map(_row_of, heads)]
    if len(rows) == 1:  # the usual case, and a much simpler statement
        query(_UPDATE_ONE, [*rows[0][1:], rows[0][0]])
        return
    values = ", ".join([placeholders(len(rows[0]))] * len(rows))
    query(
        f"UPDATE store_fleet SET ({', '.join(_CHANGING)}) ="  # noqa: S608
        f" (SELECT {_NEW_VALUES} FROM (VALUES {values}) AS changed WHERE column1 = store_fleet.id)"
        f" WHERE id IN {placeholders(len(rows))}",
        [*chain.from_iterable(rows), *(head.id for head in heads)],
    )
