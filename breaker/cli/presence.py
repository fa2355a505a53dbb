"""Lets `restore` see whether a server or a worker is running, on this machine or another."""

import fcntl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import Error, connection

from breaker.cli import CommandError

RECONNECT_SECONDS = 5


@contextmanager
def running() -> Iterator[None]:
    """Held by every long-lived process, and inherited by its workers. It waits for a restore to end."""
    with (settings.BREAKER_HOME / "running.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield


def stay_connected() -> None:
    """Keep one PostgreSQL session open even when idle, which is all that other machines can see of us."""
    if connection.vendor == "postgresql":
        threading.Thread(target=_keep_session, name="presence", daemon=True).start()


@contextmanager
def alone() -> Iterator[None]:
    advice = "Stop every server, worker and beat first."
    with (settings.BREAKER_HOME / "running.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CommandError(f"Breaker is running on {settings.BREAKER_HOME}. {advice}") from None
        if connection.vendor == "postgresql" and (clients := _other_sessions()):
            raise CommandError(f"Breaker is running: the database has sessions from {clients}. {advice}")
        yield


def _keep_session() -> None:
    while True:
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1")
        except Error:
            connection.close()
        time.sleep(RECONNECT_SECONDS)


def _other_sessions() -> str:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT DISTINCT coalesce(host(client_addr), 'this machine') FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
            " AND application_name = current_setting('application_name')"
        )
        return ", ".join(sorted(address for (address,) in cursor.fetchall()))
