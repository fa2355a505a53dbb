"""Cancels a block of async code from outside and says why, as `asyncio.timeout` does for time."""

import asyncio
from contextlib import suppress


class Interrupter:
    """Made inside the task that it may cancel. Both methods run on that task's loop."""

    def __init__(self) -> None:
        task = asyncio.current_task()
        if task is None:
            raise RuntimeError("Breaker's async blocks need an asyncio task.")
        self.loop = task.get_loop()
        self._task = task
        self._earlier_cancellations = task.cancelling()
        self._cause: BaseException | None = None
        self._open = True

    def interrupt(self, cause: BaseException) -> None:
        if self._open and self._cause is None:
            self._cause = cause
            self._task.cancel()

    def close(self, error: BaseException | None) -> BaseException | None:
        """The cause to raise instead of `error`, unless someone else has cancelled the task as well."""
        self._open = False
        if self._cause is None:
            return None
        cancelled_by_others = self._task.uncancel() > self._earlier_cancellations
        return None if cancelled_by_others and isinstance(error, asyncio.CancelledError) else self._cause


async def let_others_stop(error: BaseException | None) -> None:
    """A kill cancels many tasks at once. Each gets its cancellation before any does its bookkeeping."""
    if isinstance(error, asyncio.CancelledError):
        with suppress(asyncio.CancelledError):  # One is already on its way out.
            await asyncio.sleep(0)
