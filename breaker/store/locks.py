"""Limits on PostgreSQL's locks, so that a frozen process cannot keep the others waiting.

A frozen session that was queued for a lock may still get it, so the longest wait is the sum of both limits.
"""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from django.db import OperationalError, connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

Value = TypeVar("Value")

LOCK_SECONDS = 4
IDLE_IN_TRANSACTION_SECONDS = 8
RETRY_SECONDS = 2 * (LOCK_SECONDS + IDLE_IN_TRANSACTION_SECONDS)

_LOCK_NOT_AVAILABLE = "55P03"


def set_timeouts(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Run on each new connection. They are not startup options, which PgBouncer refuses."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                f"SET lock_timeout = '{LOCK_SECONDS}s';"
                f" SET idle_in_transaction_session_timeout = '{IDLE_IN_TRANSACTION_SECONDS}s';"
                f" SET tcp_user_timeout = '{IDLE_IN_TRANSACTION_SECONDS}s'"  # frozen while it reads a result
            )


def timed_out(error: BaseException) -> bool:
    """Whether this error only means that a lock was not free in time."""
    return getattr(error.__cause__, "sqlstate", None) == _LOCK_NOT_AVAILABLE


def outwait(take_lock: Callable[[], Value]) -> Value:
    """Take a lock inside a transaction, trying for longer than a frozen process can hold it."""
    if not connection.features.has_select_for_update:
        return take_lock()
    deadline = time.monotonic() + RETRY_SECONDS
    while True:
        try:
            with transaction.atomic():
                return take_lock()
        except OperationalError as error:
            if not timed_out(error) or time.monotonic() > deadline:
                raise
