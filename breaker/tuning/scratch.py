"""A replay's working storage: a temporary file, so that memory stays flat however long the input is."""

import sqlite3
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import msgspec

from breaker.engine.commands import Report
from breaker.engine.rows import Rows, Table
from breaker.store import codec

ROWS_IN_MEMORY = 4000  # of each table
_CODECS: dict[str, codec.Codec[Any]] = {"subjects": codec.SUBJECT, "trips": codec.TRIP, "marks": codec.MARK}


class Line(NamedTuple):
    number: int
    report: Report
    asked: bool  # for a permit, when it first happened


class Scratch:
    """Sorts a file's lines by time, and holds the rows that do not fit in memory."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # a private file that SQLite unlinks at once
        self._db.executescript(
            """
            PRAGMA journal_mode = OFF;
            CREATE TABLE line (number INTEGER PRIMARY KEY, at, id UNIQUE, asked, report);
            CREATE TABLE row (kind, key, data, PRIMARY KEY (kind, key));
            """
        )
        self.rows = Rows(**{kind: Table(partial(self._load, kind)) for kind in _CODECS})  # type: ignore[arg-type]

    def close(self) -> None:
        self._db.close()

    def keep(self, lines: Iterable[Line]) -> int:
        """Returns how many were kept: of lines with one id, only the first."""
        encode = msgspec.json.Encoder().encode
        values = ((number, one.at, one.id, asked, encode(one)) for number, one, asked in lines)
        return self._db.executemany("INSERT OR IGNORE INTO line VALUES (?, ?, ?, ?, ?)", values).rowcount

    def in_order(self) -> Iterator[Line]:
        """Oldest first. Lines of the same moment keep their order, unless the file runs backwards in time."""
        decode = msgspec.json.Decoder(Report).decode
        ends = "SELECT (SELECT at FROM line ORDER BY number) > (SELECT at FROM line ORDER BY number DESC)"
        direction = -1 if self._db.execute(ends).fetchone()[0] else 1
        found = self._db.execute(
            "SELECT number, report, asked FROM line ORDER BY at, number * ?", [direction]
        )
        return (Line(number, decode(report), bool(asked)) for number, report, asked in found)

    def spill(self) -> None:
        for kind, form in _CODECS.items():
            table = getattr(self.rows, kind)
            if len(table) > ROWS_IN_MEMORY:
                values = ((kind, key, form.dump(row)) for key, row in table.items() if row is not None)
                self._db.executemany("INSERT OR REPLACE INTO row VALUES (?, ?, ?)", values)
                table.clear()

    def _load(self, kind: str, key: str) -> Any:
        found = self._db.execute("SELECT data FROM row WHERE kind = ? AND key = ?", [kind, key]).fetchone()
        return found and _CODECS[kind].load(found[0])
