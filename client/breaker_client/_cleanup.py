"""Runs users' `on_kill` callbacks."""

import asyncio
import contextvars
import inspect
import logging
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

from breaker_client._errors import Stopped
from breaker_client._threads import on_own_thread, running_loop

GRACE_SECONDS = 10

log = logging.getLogger("breaker_client")

KillCallback = Callable[[Stopped], object]


class Cleanup:
    """A callback gets a thread of its own, so that a slow or failing one delays no other.

    An async one runs on the loop that it was registered on, where the things that it closes live.
    """

    def __init__(self, callback: KillCallback) -> None:
        self.loop = running_loop()
        self.running: Future[None] | None = None
        self._callback = callback

    def start(self, stop: Stopped) -> None:
        call = partial(contextvars.Context().run, self._call, stop)  # It is no part of any stopped run.
        # Not a daemon: the process is probably about to exit, and the clean-up should finish first.
        self.running = on_own_thread(call, name="breaker-on-kill", daemon=False)

    def _call(self, stop: Stopped) -> None:
        try:
            if inspect.iscoroutine(result := self._callback(stop)):
                self._await(result)
        except (Exception, Stopped):
            log.exception("An on_kill callback failed")

    def _await(self, work: Coroutine[Any, Any, object]) -> None:
        if not (self.loop and self.loop.is_running()):
            asyncio.run(work)
            return
        future = asyncio.run_coroutine_threadsafe(work, self.loop)
        while not future.done() and self.loop.is_running():
            wait([future], 0.1)
        if not future.done():
            raise RuntimeError("Its event loop ended first.")
        future.result()


async def wait_for_cleanups(cleanups: Iterable[Cleanup]) -> None:
    """Waits for this loop's callbacks: a stop often ends the event loop, which would cancel them."""
    loop = asyncio.get_running_loop()
    running = [asyncio.wrap_future(one.running) for one in cleanups if one.running and one.loop is loop]
    if running:
        await asyncio.wait(running, timeout=GRACE_SECONDS)
