"""The threads on which the gate uses the database, so that the event loop never waits for it."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Protocol, TypeVar

from django.db import Error as DatabaseError
from django.db import connection

from breaker.engine.errors import BreakerError, Unavailable

logger = logging.getLogger(__name__)

Value = TypeVar("Value")

PATIENCE_SECONDS = 12
MOST_WAITING = 2000


def unavailable() -> Unavailable:
    return Unavailable("The database is not answering, so the answer is no. Try again shortly.")


def always() -> bool:
    return True


class Runner(Protocol):
    """A `DatabaseThread`, here or in another process."""

    async def run(self, work: Callable[[], Value], repeatable: Callable[[], bool] = always) -> Value: ...


class DatabaseThread:
    """One thread with one lasting connection. Every failure, and a silence, becomes `Unavailable`."""

    def __init__(self, name: str) -> None:
        self._executor = ThreadPoolExecutor(1, name)
        self._stuck: Future[object] | None = None
        self._waiting = 0
        self._attempts = Attempts()

    async def run(self, work: Callable[[], Value], repeatable: Callable[[], bool] = always) -> Value:
        if self._waiting >= MOST_WAITING or (self._stuck and not self._stuck.done()):
            raise unavailable()
        future = self._executor.submit(self._attempts.make, work, repeatable)
        self._waiting += 1
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                return await asyncio.wrap_future(future)
        except TimeoutError:
            if future.running():
                self._stuck = future  # type: ignore[assignment]
            raise unavailable() from None
        finally:
            self._waiting -= 1


class Attempts:
    """Does work on the calling thread's connection, and turns every failure into `Unavailable`."""

    def __init__(self) -> None:
        self._failing = False

    def make(self, work: Callable[[], Value], repeatable: Callable[[], bool]) -> Value:
        """If the connection turns out to be dead, `work` is tried again on a new one while `repeatable`."""
        was_connected = connection.connection is not None
        try:
            value = work()
        except BreakerError:
            raise
        except Exception as error:
            dropped = was_connected and (connection.connection is None or not connection.is_usable())
            with suppress(DatabaseError):
                connection.close()
            if dropped and repeatable():
                return self.make(work, repeatable)
            if not isinstance(error, DatabaseError):
                logger.exception("The gate failed")
            elif not self._failing:  # once an outage, not once a request
                logger.error("The database failed: %s", error)
            self._failing = True
            raise unavailable() from error
        self._failing = False
        return value
