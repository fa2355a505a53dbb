"""A replay's working storage: a temporary file, so that memory stays flat however long the input is."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import msgspec

from breaker.engine.commands import Figures, Report
from breaker.engine.state.rows import Rows, Table
from breaker.store import codec

ROWS_IN_MEMORY = 4000  # of each table

Row = TypeVar("Row")


class Line(NamedTuple):
    number: int
    report: Report
    asked: bool  # for a permit, when it first happened
    estimate: Figures | None = None  # what its ask said, if that is known
    was_refused: bool = False  # so it never ran, and its report only repeats the ask


class Scratch:
    """Sorts a file's lines by time, and holds the rows that do not fit in memory."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # a private file that SQLite unlinks at once
        self._db.executescript(
            """
            PRAGMA journal_mode = OFF;
            CREATE TABLE line (number INTEGER PRIMARY KEY, at, id UNIQUE, data);
            CREATE TABLE row (kind, key, data, PRIMARY KEY (kind, key));
            """
        )
        self._tables: dict[str, tuple[Table[Any], codec.Codec[Any]]] = {}
        self.rows = Rows(
            subjects=self.table("subjects", codec.SUBJECT),
            trips=self.table("trips", codec.TRIP),
            marks=self.table("marks", codec.MARK),
            holds=self.table("holds", codec.HOLD),
            hold_ids=self.table("hold_ids", codec.Codec(str)),
        )

    def close(self) -> None:
        self._db.close()

    def keep(self, lines: Iterable[Line]) -> int:
        """Returns how many were kept: of lines with one id, only the first."""
        encode = msgspec.json.Encoder().encode
        values = ((line.number, line.report.at, line.report.id, encode(line)) for line in lines)
        return self._db.executemany("INSERT OR IGNORE INTO line VALUES (?, ?, ?, ?)", values).rowcount

    def in_order(self) -> Iterator[Line]:
        """Oldest first. Lines of the same moment keep their order, unless the file runs backwards in time."""
        decode = msgspec.json.Decoder(Line).decode
        ends = "SELECT (SELECT at FROM line ORDER BY number) > (SELECT at FROM line ORDER BY number DESC)"
        direction = -1 if self._db.execute(ends).fetchone()[0] else 1
        found = self._db.execute("SELECT data FROM line ORDER BY at, number * ?", [direction])
        return (decode(data) for [data] in found)

    def table(self, kind: str, form: codec.Codec[Row]) -> Table[Row]:
        """A new table, which `spill` keeps small and which reads back what was spilled."""

        def load(key: str) -> Row | None:
            query = "SELECT data FROM row WHERE kind = ? AND key = ?"
            found = self._db.execute(query, [kind, key]).fetchone()
            return form.load(found[0]) if found else None

        table = Table(load)
        self._tables[kind] = table, form
        return table

    def all_of(self, kind: str) -> Iterator[Any]:
        self._write_out(kind)
        _, form = self._tables[kind]
        return (form.load(data) for [data] in self._db.execute("SELECT data FROM row WHERE kind = ?", [kind]))

    def spill(self) -> None:
        for kind, (table, _) in self._tables.items():
            if len(table) > ROWS_IN_MEMORY:
                self._write_out(kind)

    def _write_out(self, kind: str) -> None:
        table, form = self._tables[kind]
        values = ((kind, key, form.dump(row)) for key, row in table.items() if row is not None)
        self._db.executemany("INSERT OR REPLACE INTO row VALUES (?, ?, ?)", values)
        table.clear()
