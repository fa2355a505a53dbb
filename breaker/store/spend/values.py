"""Limits how many agents, models, actions and label values have rows of their own in a day's totals."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import TypeAlias

from django.db import connection, transaction

from breaker.store.models import SpendValue
from breaker.store.sql import KEYS_PER_QUERY, Upsert, placeholders

VALUES_A_DAY = 10_000  # of each name, in each fleet
OTHER = "(other)"
CACHED_VALUES = 30_000

Value: TypeAlias = tuple[int, str, str, str]  # the fleet's id, the day, the name and the value

_VALUES = Upsert(
    SpendValue, ("fleet_id", "day", "name", "value"), unique=("fleet_id", "day", "name", "value")
)
# A value that has its own rows keeps them, so this never goes stale.
_kept: set[Value] = set()


def over_the_limit(values: Iterable[Value]) -> set[Value]:
    """Register the values for which there is room, and return the rest. Their fleets must be locked."""
    unknown = [value for value in values if value not in _kept]
    if not unknown:
        return set()
    new: dict[tuple[int, str, str], list[Value]] = defaultdict(list)
    for value in sorted(set(unknown) - _registered(unknown)):
        new[value[:3]].append(value)
    added: list[Value] = []
    over: set[Value] = set()
    for group, its_values in new.items():
        room = max(VALUES_A_DAY - _count(*group), 0)
        added += its_values[:room]
        over.update(its_values[room:])
    _VALUES.write(added)
    transaction.on_commit(partial(_remember, set(unknown) - over))
    return over


def _registered(values: list[Value]) -> set[Value]:
    found: set[Value] = set()
    day = "column2::date" if connection.vendor == "postgresql" else "column2"
    for start in range(0, len(values), KEYS_PER_QUERY):
        chunk = values[start : start + KEYS_PER_QUERY]
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT wanted.* FROM (VALUES {', '.join([placeholders(4)] * len(chunk))}) AS wanted"  # noqa: S608
                " CROSS JOIN store_spend_value"
                f" WHERE fleet_id = column1 AND day = {day} AND name = column3 AND value = column4",
                [part for value in chunk for part in value],
            )
            found.update(cursor.fetchall())
    return found


def _count(fleet_id: int, day: str, name: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT COUNT(*) FROM store_spend_value WHERE fleet_id = %s AND day = %s AND name = %s",
            [fleet_id, day, name],
        )
        count: int = cursor.fetchone()[0]
    return count


def _remember(values: set[Value]) -> None:
    if len(_kept) > CACHED_VALUES:
        _kept.clear()
    _kept.update(values)
