"""Snapshots of SQLite, made by its backup API."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from django.db import connection

from breaker.backups import MARK_RESTORED, BackupError


def dump(snapshot: Path) -> None:
    database = Path(connection.settings_dict["NAME"])
    if not database.exists():
        raise BackupError(f"there is no database at {database}. Is BREAKER_HOME right?")
    try:
        with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(snapshot)) as copy:
            source.backup(copy)
    except sqlite3.Error as error:
        raise BackupError(str(error)) from error
    _check_and_mark(snapshot)  # Marked already, it starts killed even if someone unzips it by hand.


def load(snapshot: Path, keep_in: Path) -> None:
    _check_and_mark(snapshot)
    database = Path(connection.settings_dict["NAME"])
    connection.close()
    # The files are moved, not dumped: they may be why a restore is needed. An old write-ahead log that
    # stayed behind would be applied to the new file.
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{database}{suffix}").rename(keep_in / f"{database.name}{suffix}")
    with snapshot.open("rb") as file:
        os.fsync(file.fileno())
    snapshot.rename(database)


def _check_and_mark(snapshot: Path) -> None:
    try:
        with closing(sqlite3.connect(snapshot)) as copy:
            (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(verdict)
            copy.execute(MARK_RESTORED)
    except sqlite3.Error as error:
        raise BackupError(f"the database is damaged: {error}") from error
