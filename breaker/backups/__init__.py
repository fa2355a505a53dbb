"""Backups: a snapshot of the database, made with its own tools, in an archive that shows damage."""

from pathlib import Path
from typing import Protocol

from django.db import connection

# A restore adds this table in the same step that brings the data back, and whoever opens the database next
# engages a kill and drops it. So no crash can leave a restored database running.
RESTORED_TABLE = "breaker_restored"
MARK_RESTORED = f"CREATE TABLE IF NOT EXISTS {RESTORED_TABLE} (mark integer)"


class BackupError(Exception):
    """Says why nothing was backed up or restored."""


class Tools(Protocol):
    def dump(self, snapshot: Path) -> None:
        """Write a consistent copy of the database without holding up its writers."""

    def load(self, snapshot: Path, keep_in: Path) -> None:
        """Replace the database with a copy, marked as restored. What is replaced goes to `keep_in`."""


def tools() -> Tools:
    from breaker.backups import postgresql, sqlite

    return sqlite if connection.vendor == "sqlite" else postgresql
