"""Fills the totals from retained actions, for a database that had none. A migration runs it."""

from collections.abc import Iterator

from django.db import connection

from breaker.engine.parsing import parse_policy
from breaker.store import codec
from breaker.store.spend import totals

ROWS_PER_STEP = 5000


def fill_totals(fleet_id: int, policy_text: str) -> None:
    changes = totals.Changes(fleet_id, parse_policy(policy_text).days)
    for rows in _steps("store_action", "number", -1, fleet_id):
        for _, data in rows:
            changes.book(codec.ACTION.load(data))
        totals.write([changes])


def fill_subject_columns(fleet_id: int) -> None:
    for rows in _steps("store_subject", "name", "", fleet_id):
        found = ((codec.SUBJECT.load(data).totals, name) for name, data in rows)
        with connection.cursor() as cursor:
            cursor.executemany(
                "UPDATE store_subject SET actions = %s, errors = %s, spend = %s"
                " WHERE fleet_id = %s AND name = %s",
                [(one.actions, one.errors, float(one.spend), fleet_id, name) for one, name in found],
            )


def _steps(table: str, order: str, after: int | str, fleet_id: int) -> Iterator[list[tuple[int | str, str]]]:
    """In plain SQL, since the models may have columns that later migrations add."""
    sql = f"SELECT {order}, data FROM {table} WHERE fleet_id = %s AND {order} > %s ORDER BY {order} LIMIT %s"  # noqa: S608
    while True:
        with connection.cursor() as cursor:
            cursor.execute(sql, [fleet_id, after, ROWS_PER_STEP])
            rows = cursor.fetchall()
        if not rows:
            return
        yield rows
        after = rows[-1][0]
