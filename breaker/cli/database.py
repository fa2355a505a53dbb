"""Gets Django and the database ready for a command."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.conf import settings
from django.db import Error, connection, transaction

from breaker.backups import RESTORED_TABLE
from breaker.cli import CommandError, pooling, say
from breaker.store import disk

# PostgreSQL's advisory locks are numbers; this one spells "BRKR".
SETUP_LOCK = 0x42524B52


@contextmanager
def opened() -> Iterator[None]:
    """Load Django and migrate if need be. Import models inside the block."""
    os.umask(0o077)  # The database is private even in a data folder that is not.
    django.setup()
    disk.make_room(for_stop=False)  # SQLite needs a little even to be opened
    with explaining_errors():
        migrate()
        _kill_if_restored()
        yield


@contextmanager
def explaining_errors() -> Iterator[None]:
    """Turns a database failure into a one-line message, and closes the connection at the end."""
    try:
        yield
    except Error as error:
        cause = str(error).strip().partition("\n")[0]
        raise CommandError(f"Cannot use the database ({describe()}): {cause}") from error
    finally:
        connection.close()


def describe() -> str:
    config = connection.settings_dict
    if connection.vendor == "sqlite":
        return str(config["NAME"])
    return f"PostgreSQL, {config['NAME']} on {config['HOST'] or 'localhost'}"


def migrate() -> None:
    """Bring the schema up to date. Of several that start together, one migrates and the rest wait."""
    from breaker.store import upgrading

    if upgrading.is_behind():
        from django.core.management import call_command

        if "store_action" in connection.introspection.table_names():
            say(f"Upgrading the database ({describe()}). This is slow if it holds many actions.")
        with setup_lock():
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


@contextmanager
def setup_lock() -> Iterator[None]:
    """Held by one process at a time, across all machines that share the database."""
    if connection.vendor == "sqlite":
        with (settings.BREAKER_HOME / "setup.lock").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
        return
    pooling.refuse_transaction_mode()
    with connection.cursor() as cursor:
        cursor.execute("SET lock_timeout = 0; SET idle_in_transaction_session_timeout = 0")  # it may be slow
        cursor.execute("SELECT pg_advisory_lock(%s)", [SETUP_LOCK])
    try:
        yield
    finally:
        connection.close()  # which releases the lock, whatever state a failure left the session in


def _kill_if_restored() -> None:
    if RESTORED_TABLE not in connection.introspection.table_names():
        return
    from breaker.engine.commands import SYSTEM
    from breaker.store import kills

    with transaction.atomic(), connection.cursor() as cursor:
        kills.engage(SYSTEM, reason="Restored from a backup, which knows nothing of later trips.")
        cursor.execute(f"DROP TABLE IF EXISTS {RESTORED_TABLE}")
