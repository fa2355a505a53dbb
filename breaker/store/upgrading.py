"""Fills what release 1.0 did not store: the spend totals, and the columns by which lists are sorted.

It runs after the last migration and not inside one, because it uses today's models and engine.
"""

from collections.abc import Iterator
from typing import Any

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.db.models.functions import Substr

from breaker.store import codec
from breaker.store.ledger import tables
from breaker.store.ledger.policy_cache import policy_of
from breaker.store.models import ActionRow, Fleet, SpendTotal, SubjectRow, TripRow
from breaker.store.spend import totals

ROWS_PER_STEP = 5000


def is_behind() -> bool:
    """Whether any migration has yet to be applied."""
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def backfill() -> None:
    """Totals are never deleted, so a fleet without any is from release 1.0 or has booked nothing."""
    for fleet in Fleet.objects.exclude(Exists(SpendTotal.objects.filter(fleet=OuterRef("pk")))):
        fill_totals(fleet)
        _fill_subject_columns(fleet)
        _fill_trip_columns(fleet)


def fill_totals(fleet: Fleet) -> None:
    changes = totals.Changes(fleet.id, policy_of(fleet).days)
    for rows in _steps(ActionRow.objects.filter(fleet=fleet), "number", "data"):
        for _, data in rows:
            changes.book(codec.ACTION.load(data))
        totals.write([changes])


def _fill_subject_columns(fleet: Fleet) -> None:
    of_run = ActionRow.objects.filter(fleet=fleet, run=Substr(OuterRef("name"), len("run:") + 1))
    last_agent = Subquery(of_run.order_by("-number").values("agent")[:1])
    for rows in _steps(SubjectRow.objects.filter(fleet=fleet), "name", "data", last_agent):
        subjects = {name: codec.SUBJECT.load(data) for name, data, _ in rows}
        for name, _, agent in rows:
            if agent and name.startswith("run:"):
                subjects[name].agent = agent
        tables.SUBJECTS.write(fleet.id, subjects)


def _fill_trip_columns(fleet: Fleet) -> None:
    for rows in _steps(TripRow.objects.filter(fleet=fleet), "id", "data"):
        tables.TRIPS.write(fleet.id, {key: codec.TRIP.load(data) for key, data in rows})


def _steps(rows: QuerySet[Any], key: str, *columns: Any) -> Iterator[list[tuple[Any, ...]]]:
    """A bounded number of rows at a time, in the order of the unique column `key`."""
    rest = ordered = rows.order_by(key).values_list(key, *columns)
    while step := list(rest[:ROWS_PER_STEP]):
        yield step
        rest = ordered.filter(**{f"{key}__gt": step[-1][0]})
