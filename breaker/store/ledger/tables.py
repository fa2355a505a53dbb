"""Reading and writing the engine's rows in bulk. Plain SQL: the ORM would cost more than the decision."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any, Generic, TypeVar

import msgspec
from django.db import DEFAULT_DB_ALIAS, connection, connections, models

from breaker.engine import clock
from breaker.engine.names import kind_of
from breaker.engine.signals import signal_named
from breaker.engine.state.actions import Action, Call
from breaker.engine.state.meters import Mark
from breaker.engine.state.subjects import Subject
from breaker.engine.state.trips import Trip
from breaker.store import codec
from breaker.store.models import ActionRow, MarkRow, SubjectRow, TripRow

Row = TypeVar("Row")

KEYS_PER_QUERY = 500
_SIZES = (64, 32, 16, 8, 4, 2, 1)  # of SQLite's statements: few, so that all stay prepared

_POSTGRESQL_TYPES: dict[type, str] = {
    models.ForeignKey: "bigint",
    models.BigIntegerField: "bigint",
    models.BooleanField: "boolean",
    models.DateTimeField: "timestamptz",
}


def placeholders(count: int) -> str:
    return f"({', '.join(['%s'] * count)})"


class SqlTable(Generic[Row]):
    """`columns` lists the copies that `extract` makes of a row; only those in `changing` are updated."""

    def __init__(
        self,
        model: type[models.Model],
        row_codec: codec.Codec[Row],
        extract: Callable[[str, Row], tuple[Any, ...]],
        *,
        key: str,
        columns: tuple[str, ...],
        changing: tuple[str, ...],
    ) -> None:
        self.codec = row_codec
        self.extract = extract
        table, fields = model._meta.db_table, ("fleet_id", key, "data", *columns)
        unique = "id" if key == "id" else f'fleet_id, "{key}"'
        names = ", ".join(f'"{name}"' for name in fields)
        updates = ", ".join(f'"{name}" = excluded."{name}"' for name in ("data", *changing))
        upsert = f"INSERT INTO {table} ({names}) {{}} ON CONFLICT ({unique}) DO UPDATE SET {updates}"
        types = {field.attname: _POSTGRESQL_TYPES.get(type(field), "text") for field in model._meta.fields}
        casts = ", ".join(f"(item ->> {index})::{types[name]}" for index, name in enumerate(fields))
        row = f"({', '.join('?' * len(fields))})"
        self._upsert_rows = {size: upsert.format("VALUES " + ", ".join([row] * size)) for size in _SIZES}
        self._upsert_json = upsert.format(f"SELECT {casts} FROM jsonb_array_elements(%s::jsonb) item")  # noqa: S608
        self._select = f'SELECT "{key}", data FROM {table} WHERE fleet_id = %s AND "{key}" IN '  # noqa: S608
        self._select_pairs = (  # a CROSS JOIN makes SQLite look each pair up
            f'SELECT fleet_id, "{key}", data FROM (VALUES {{}}) AS wanted CROSS JOIN {table}'  # noqa: S608
            f' WHERE fleet_id = column1 AND "{key}" = column2'
        )

    def read(self, fleet_id: int, keys: Iterable[str]) -> dict[str, Row | None]:
        found: dict[str, Row | None] = dict.fromkeys(keys)
        wanted = list(found)
        for start in range(0, len(wanted), KEYS_PER_QUERY):
            chunk = wanted[start : start + KEYS_PER_QUERY]
            with connection.cursor() as cursor:
                cursor.execute(self._select + placeholders(len(chunk)), [fleet_id, *chunk])
                for key, text in cursor.fetchall():
                    found[key] = self.codec.load(text)
        return found

    def read_many(self, keys: Mapping[int, Iterable[str]]) -> dict[int, dict[str, Row | None]]:
        """Like `read`, by fleet id."""
        if len(keys) == 1:
            return {fleet_id: self.read(fleet_id, wanted) for fleet_id, wanted in keys.items()}
        found: dict[int, dict[str, Row | None]] = {one: dict.fromkeys(wanted) for one, wanted in keys.items()}
        pairs = [(fleet_id, key) for fleet_id, wanted in found.items() for key in wanted]
        for start in range(0, len(pairs), KEYS_PER_QUERY):
            chunk = pairs[start : start + KEYS_PER_QUERY]
            sql = self._select_pairs.format(", ".join([placeholders(2)] * len(chunk)))
            with connection.cursor() as cursor:
                cursor.execute(sql, [*chain.from_iterable(chunk)])
                for fleet_id, key, text in cursor.fetchall():
                    found[fleet_id][key] = self.codec.load(text)
        return found

    def write(self, fleet_id: int, rows: Mapping[str, Row]) -> None:
        self.write_many({fleet_id: rows})

    def write_many(self, rows_by_fleet: Mapping[int, Mapping[str, Row]]) -> None:
        dump, extract = self.codec.dump, self.extract
        values = [
            (fleet_id, key, dump(row), *extract(key, row))
            for fleet_id, rows in rows_by_fleet.items()
            for key, row in rows.items()
        ]
        if not values:
            return
        database = connections[DEFAULT_DB_ALIAS]
        if database.vendor == "postgresql":
            with database.cursor() as cursor:
                cursor.execute(self._upsert_json, [msgspec.json.encode(values).decode()])
            return
        # Many rows a statement: `executemany` would give up the GIL, and wait for it, at every row.
        with database.wrap_database_errors:
            done = 0
            for size, statement in self._upsert_rows.items():
                while len(values) - done >= size:
                    database.connection.execute(statement, [*chain.from_iterable(values[done : done + size])])
                    done += size


def _subject(name: str, subject: Subject) -> tuple[Any, ...]:
    return kind_of(name), subject.seen_at - subject.seen_at % clock.MINUTE, subject.near_at


def _mark(_: str, mark: Mark) -> tuple[Any, ...]:
    return mark.subject, mark.keep_until


def _action(_: str, action: Action) -> tuple[Any, ...]:
    labels = (
        "".join(f"\n{key}:{value}" for key, value in action.labels.items()) + "\n" if action.labels else ""
    )
    return (
        action.number,
        action.at,
        action.agent,
        action.run,
        action.action,
        action.kind,
        action.target or "",
        labels,
        (action.outcome or "") if action.state == "settled" else action.state,
        action.expires_at if action.state == "open" else None,
    )


SUBJECT_COLUMNS = ("agent", "run", "name", "target", "labels")


def subjects_of(agent: str, run: str | None, name: str, target: str, labels: str) -> Iterable[str]:
    """An action's subjects, from its SUBJECT_COLUMNS."""
    pairs = (line.partition(":") for line in labels.split("\n") if line)
    call = Call(
        agent=agent, run=run, action=name, target=target, labels={key: value for key, _, value in pairs}
    )
    return call.subjects().values()


def _is_about_failing(trip: Trip) -> bool:
    return trip.signal is not None and signal_named(trip.signal).family in ("errors", "loops")


def _trip(_: str, trip: Trip) -> tuple[Any, ...]:
    return (
        trip.subject,
        connection.ops.adapt_datetimefield_value(clock.to_datetime(trip.at)),
        trip.rule or "",
        (trip.cause.target or "") if trip.cause and _is_about_failing(trip) else "",
        "",  # the evidence follows once the actions are written
        trip.state,
        trip.acknowledged is not None,
        trip.false_alarm,
        trip.probe.ends_at if trip.probe and trip.state == "half_open" else None,
    )


SUBJECTS = SqlTable(
    SubjectRow,
    codec.SUBJECT,
    _subject,
    key="name",
    columns=("kind", "seen_at", "near_at"),
    changing=("seen_at", "near_at"),
)
MARKS = SqlTable(
    MarkRow, codec.MARK, _mark, key="key", columns=("subject", "keep_until"), changing=("keep_until",)
)
ACTIONS = SqlTable(
    ActionRow,
    codec.ACTION,
    _action,
    key="key",
    columns=("number", "at", "agent", "run", "name", "kind", "target", "labels", "outcome", "open_until"),
    changing=("outcome", "open_until"),
)
_TRIP_CHANGING = ("state", "acknowledged", "false_alarm", "probe_until")
TRIPS = SqlTable(
    TripRow,
    codec.TRIP,
    _trip,
    key="id",
    columns=("subject", "at", "rule", "target", "evidence_data", *_TRIP_CHANGING),
    changing=_TRIP_CHANGING,
)
