"""Plain SQL for writing many rows at once, where the ORM would cost more than the decisions."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import msgspec
from django.db import DEFAULT_DB_ALIAS, connections, models

KEYS_PER_QUERY = 500
_SIZES = (64, 32, 16, 8, 4, 2, 1)  # of SQLite's statements: few, so that all stay prepared

_POSTGRESQL_TYPES: dict[type, str] = {
    models.ForeignKey: "bigint",
    models.BigIntegerField: "bigint",
    models.BooleanField: "boolean",
    models.DateField: "date",
    models.DateTimeField: "timestamptz",
    models.FloatField: "float8",
}


def placeholders(count: int) -> str:
    return f"({', '.join(['%s'] * count)})"


def query(sql: str, parameters: Sequence[Any]) -> list[Any]:
    """The rows that a statement gives, if any. On SQLite, Django's cursor would cost more than it does."""
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor == "sqlite" and database.in_atomic_block and not database.queries_logged:
        with database.wrap_database_errors:
            rows: list[Any] = database.connection.execute(sql.replace("%s", "?"), parameters).fetchall()
            return rows
    with database.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall() if cursor.description else []


class Upsert:
    """Inserts rows. In one that exists already, some columns are `replaced` and some are `added` to."""

    def __init__(
        self,
        model: type[models.Model],
        columns: Sequence[str],
        *,
        unique: Sequence[str],
        replaced: Sequence[str] = (),
        added: Sequence[str] = (),
    ) -> None:
        table = model._meta.db_table
        updates = [f'"{name}" = excluded."{name}"' for name in replaced]
        updates += [f'"{name}" = {table}."{name}" + excluded."{name}"' for name in added]
        action = f"UPDATE SET {', '.join(updates)}" if updates else "NOTHING"
        upsert = f"INSERT INTO {table} ({_quoted(columns)}) {{}} ON CONFLICT ({_quoted(unique)}) DO {action}"
        types = {field.attname: _POSTGRESQL_TYPES.get(type(field), "text") for field in model._meta.fields}
        casts = ", ".join(f"(item ->> {index})::{types[name]}" for index, name in enumerate(columns))
        row = f"({', '.join('?' * len(columns))})"
        self._for_sqlite = {size: upsert.format("VALUES " + ", ".join([row] * size)) for size in _SIZES}
        self._for_postgresql = upsert.format(f"SELECT {casts} FROM jsonb_array_elements(%s::jsonb) item")  # noqa: S608

    def write(self, rows: Sequence[Sequence[Any]]) -> None:
        """No two of `rows` may be for the same row of the table."""
        if not rows:
            return
        database = connections[DEFAULT_DB_ALIAS]
        if database.vendor == "postgresql":
            with database.cursor() as cursor:
                cursor.execute(self._for_postgresql, [msgspec.json.encode(rows).decode()])
            return
        # Many rows a statement: `executemany` would give up the GIL, and wait for it, at every row.
        with database.wrap_database_errors:
            done = 0
            for size, statement in self._for_sqlite.items():
                while len(rows) - done >= size:
                    database.connection.execute(statement, [*chain.from_iterable(rows[done : done + size])])
                    done += size


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
