"""Keeps a process that does not match its database from writing to it. A stop is never held up."""

from django.conf import settings
from django.db import connection

from breaker import __version__
from breaker.cli import CommandError, database, pooling, say


def refuse_mismatch() -> None:
    """A wrong audit key would break the audit chain, and could not decrypt the notification channels."""
    pooling.refuse_transaction_mode()
    if _is_from_a_later_release():
        raise CommandError(
            f"A later release than {__version__} has migrated {database.describe()}. "
            "Install that release, or restore a backup made by this one."
        )
    if _has_another_key():
        raise CommandError(
            f"The audit log is kept under another key. Put it in {key_places()}. "
            "If it is lost, run `breaker audit adopt-key`. `breaker kill` works without it."
        )


def warn_after_stop() -> None:
    """For commands that stop something, which run even with the wrong audit key."""
    if _has_another_key():
        say(
            "Warning: this was logged with the wrong audit key, so `breaker audit verify` will fail. "
            "Later, run `breaker audit adopt-key` with the server's key."
        )


def key_places() -> str:
    return f"BREAKER_AUDIT_KEY or {settings.BREAKER_HOME / 'audit.key'}"


def _has_another_key() -> bool:
    from breaker.store import audit

    return audit.log_key_id() != audit.key_id()


def _is_from_a_later_release() -> bool:
    from django.db.migrations.loader import MigrationLoader

    loader = MigrationLoader(connection)
    return any(key[0] == "store" and key not in loader.disk_migrations for key in loader.applied_migrations)
