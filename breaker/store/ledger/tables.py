"""Reading and writing the engine's rows in bulk. Plain SQL: the ORM would cost more than the decision."""

from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any, Generic, TypeVar

from django.db import connection, models

from breaker.engine import clock
from breaker.engine.names import kind_of
from breaker.engine.signals import signal_named
from breaker.engine.state.actions import Action, Call
from breaker.engine.state.meters import Mark
from breaker.engine.state.subjects import Subject
from breaker.engine.state.trips import Trip
from breaker.store import codec
from breaker.store.models import ActionRow, MarkRow, SubjectRow, TripRow
from breaker.store.models.actions import label_lines
from breaker.store.sql import KEYS_PER_QUERY, Upsert, placeholders, query

Row = TypeVar("Row")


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
        table, unique = model._meta.db_table, ("id",) if key == "id" else ("fleet_id", key)
        self._upsert = Upsert(
            model, ("fleet_id", key, "data", *columns), unique=unique, replaced=("data", *changing)
        )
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
            for key, text in query(self._select + placeholders(len(chunk)), [fleet_id, *chunk]):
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
            for fleet_id, key, text in query(sql, [*chain.from_iterable(chunk)]):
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
        self._upsert.write(values)


def _subject(name: str, subject: Subject) -> tuple[Any, ...]:
    totals, seen_at = subject.totals, subject.seen_at - subject.seen_at % clock.MINUTE
    spend = float(totals.spend)
    return kind_of(name), seen_at, subject.near_at, subject.agent, totals.actions, totals.errors, spend


def _mark(_: str, mark: Mark) -> tuple[Any, ...]:
    return mark.subject, mark.keep_until


def _action(_: str, action: Action) -> tuple[Any, ...]:
    return (
        action.number,
        action.at,
        action.agent,
        action.run,
        action.action,
        action.kind,
        action.target or "",
        label_lines(action),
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
        trip.sentence,
        ", ".join(one.actor for one in trip.closed_by),
    )


SUBJECTS = SqlTable(
    SubjectRow,
    codec.SUBJECT,
    _subject,
    key="name",
    columns=("kind", "seen_at", "near_at", "agent", "actions", "errors", "spend"),
    changing=("seen_at", "near_at", "agent", "actions", "errors", "spend"),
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
_TRIP_CHANGING = ("state", "acknowledged", "false_alarm", "probe_until", "sentence", "resumed_by")
TRIPS = SqlTable(
    TripRow,
    codec.TRIP,
    _trip,
    key="id",
    columns=("subject", "at", "rule", "target", "evidence_data", *_TRIP_CHANGING),
    changing=_TRIP_CHANGING,
)
