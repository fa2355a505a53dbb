"""Cancels async code from outside and says why, as `asyncio.timeout` does for time."""

import asyncio
from contextlib import suppress
from copy import copy

from breaker_client._errors import Stopped, find_stop


class Interrupter:
    """Cancels the task that is inside it. If none is, the next to enter gets the cause at once.

    All its methods run on the loop that it was made on.
    """

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._task: asyncio.Task[object] | None = None
        self._cause: BaseException | None = None
        self._earlier_cancellations = self._own_cancellations = 0

    def interrupt(self, cause: BaseException) -> None:
        """The first cause holds, except that a stop also ends work that has ignored its time-out."""
        if self._cause is None or (isinstance(cause, Stopped) and not isinstance(self._cause, Stopped)):
            self._cause = copy(cause)  # One stop is shared by all whom a kill reaches.
            if self._task:
                self._own_cancellations += 1
                self._task.cancel()

    def __enter__(self) -> None:
        if self._cause:
            raise self._cause
        self._task = asyncio.current_task()
        if self._task is None:
            raise RuntimeError("Breaker's async blocks need an asyncio task.")
        self._earlier_cancellations = self._task.cancelling()

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if cause := self.leave(error):
            raise cause from error

    def leave(self, error: BaseException | None) -> BaseException | None:
        """The cause to raise in place of `error`, or None if `error` should propagate."""
        task, self._task = self._task, None
        if task is None or self._cause is None:
            return None
        for _ in range(self._own_cancellations):
            task.uncancel()
        if isinstance(error, asyncio.CancelledError) and task.cancelling() > self._earlier_cancellations:
            return None  # Someone else has cancelled the task as well.
        if isinstance(error, KeyboardInterrupt | SystemExit) or find_stop(error):
            return None
        return self._cause


async def yield_if_cancelled(error: BaseException | None) -> None:
    """Yields to the loop, so that every task which a kill cancels stops before any of them reports."""
    if isinstance(error, asyncio.CancelledError):
        with suppress(asyncio.CancelledError):  # One is already on its way out.
            await asyncio.sleep(0)
