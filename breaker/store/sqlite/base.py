import fcntl
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

BUSY_TIMEOUT_SECONDS = 10
PREPARED_STATEMENTS = 256  # the ledger has one for each table and size of batch
PRAGMAS = (
    "synchronous = FULL",  # what was answered is on disk
    "cache_size = -16000",
    "temp_store = MEMORY",  # or each statement of many rows would keep its undo log in a file
    "wal_autocheckpoint = 4000",
    "journal_size_limit = 33554432",
)


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._queue_lone_writes)

    def get_connection_params(self) -> dict[str, Any]:
        return {
            "timeout": BUSY_TIMEOUT_SECONDS,
            "cached_statements": PREPARED_STATEMENTS,
            **super().get_connection_params(),
        }

    def get_new_connection(self, conn_params: dict[str, Any]) -> sqlite3.Connection:
        connection: sqlite3.Connection = super().get_new_connection(conn_params)
        if connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
            with self._turnstile():  # changing the mode does not wait for others by itself
                connection.execute("PRAGMA journal_mode = WAL")
        for pragma in PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def _start_transaction_under_autocommit(self) -> None:
        with self._turnstile(), self.wrap_database_errors:
            self.connection.execute("BEGIN IMMEDIATE")

    def _queue_lone_writes(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        if self.in_atomic_block or not sql.startswith(("INSERT", "UPDATE", "DELETE")):
            return execute(sql, *rest)
        with self._turnstile():
            return execute(sql, *rest)

    @contextmanager
    def _turnstile(self) -> Iterator[None]:
        """Held while waiting for the write lock, so that a busy writer cannot take that lock again first.

        SQLite's own busy timeout only polls, and would leave a kill starving behind the gate.
        """
        try:
            descriptor = os.open(f"{self.settings_dict['NAME']}-turnstile", os.O_RDONLY | os.O_CREAT, 0o600)
        except OSError as error:
            raise OperationalError(f"cannot open the database's lock file: {error}") from error
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
