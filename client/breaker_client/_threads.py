"""Runs blocking calls on other threads."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


def on_own_thread(call: Callable[[], Result], *, name: str, daemon: bool = True) -> Future[Result]:
    """The call sees the caller's context, and so its run. Its future cannot be cancelled."""
    future: Future[Result] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[work], name=name, daemon=daemon).start()
    return future


class Pool:
    """A thread pool that still works for other threads once the main one has ended."""

    def __init__(self, size: int, name: str) -> None:
        self._executor, self._name = ThreadPoolExecutor(size, name), name

    def submit(self, call: Callable[[], Result]) -> Future[Result]:
        try:
            return self._executor.submit(call)
        except RuntimeError:
            return on_own_thread(call, name=self._name)


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
