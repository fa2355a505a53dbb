"""Refuses a connection pooler that does not keep sessions, such as PgBouncer in transaction mode."""

from contextlib import closing

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper

from breaker.cli import CommandError

ROUNDS = 5


def refuse_transaction_mode() -> None:
    if connection.vendor == "postgresql" and not _keeps_sessions():
        raise CommandError(
            "BREAKER_DATABASE_URL leads to a pooler in transaction mode. Breaker needs sessions of its own, "
            "for its lock time-outs, for migrating and for cursors. Connect to PostgreSQL directly, or set "
            "pool_mode = session for this database. `breaker kill` works either way."
        )


def _keeps_sessions() -> bool:
    """Two clients that keep their sessions see two backends, and each always sees the same one."""
    if _backend(connection) == connection.connection.info.backend_pid:
        return True  # a pooler would have announced a process id of its own making
    with closing(connection.copy()) as other:
        pairs = {(_backend(connection), _backend(other)) for _ in range(ROUNDS)}
    return len(pairs) == 1 and len(set(pairs.pop())) == 2


def _backend(client: BaseDatabaseWrapper) -> int:
    with client.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return int(cursor.fetchone()[0])
