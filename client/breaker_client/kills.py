"""Carries kills to work in flight, over one long poll for the whole process."""

import asyncio
import contextlib
import inspect
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cache
from typing import Any

from breaker_client.errors import Stopped
from breaker_client.transport import Transport, backoff

POLL_SECONDS = 25

log = logging.getLogger("breaker_client")

KillCallback = Callable[[Stopped], object]


@dataclass(eq=False)
class Listener:
    """`notify` runs once a kill, on `loop` or else on the watcher's thread. It must be quick."""

    subjects: frozenset[str]
    notify: Callable[[Stopped], None]
    loop: asyncio.AbstractEventLoop | None = None
    told: bool = False


class KillWatcher:
    def __init__(self, transport: Transport, pool: Executor) -> None:
        self.kills: frozenset[str] = frozenset()
        self._transport = transport
        self._pool = pool
        self._listeners: set[Listener] = set()
        self._lock = threading.Lock()
        self._polling = False

    def add(self, listener: Listener) -> None:
        with self._lock:
            self._listeners.add(listener)
            start, self._polling = not self._polling, True
        if start:
            threading.Thread(target=self._poll, name="breaker-kills", daemon=True).start()
        elif listener.subjects & self.kills:
            # The poll will not mention this kill again, but it may have been released a moment ago.
            self._pool.submit(self._confirm, listener)

    def remove(self, listener: Listener) -> None:
        with self._lock:
            self._listeners.discard(listener)

    def stop_for(self, subject: str) -> Stopped:
        detail = f"{subject} has been killed. Stop now: only a person can release it."
        return Stopped("killed", detail, subject, url=self._transport.url)

    def _poll(self) -> None:
        query: dict[str, Any] = {}
        pauses = backoff(1)
        while self._wanted():
            answer = self._transport.status(query, POLL_SECONDS + 10)
            if answer.status == 200 and "version" in answer.body:
                query, pauses = {"version": answer.body["version"], "wait": POLL_SECONDS}, backoff(1)
                self.kills = frozenset(answer.body.get("kills", ()))
                self._tell(self.kills)
            else:
                time.sleep(next(pauses))

    def _wanted(self) -> bool:
        with self._lock:
            self._polling = bool(self._listeners)
            return self._polling

    def _confirm(self, listener: Listener) -> None:
        answer = self._transport.status({}, 10)
        self._tell(frozenset(answer.body.get("kills", self.kills)), only=listener)

    def _tell(self, kills: frozenset[str], only: Listener | None = None) -> None:
        by_loop, stop_for = defaultdict(list), cache(self.stop_for)
        with self._lock:
            for listener in self._listeners & {only} if only else self._listeners:
                hit = listener.subjects & kills
                if hit and not listener.told:
                    by_loop[listener.loop].append((listener, stop_for(min(hit))))
                listener.told = bool(hit)
        # One wake-up for each loop: a thousand of them would each wait their turn for the GIL.
        for loop, due in by_loop.items():
            if loop is None:
                _notify(due)
            else:
                with contextlib.suppress(RuntimeError):  # The loop has closed.
                    loop.call_soon_threadsafe(_notify, due)


def _notify(due: Iterable[tuple[Listener, Stopped]]) -> None:
    for listener, stop in due:
        listener.notify(stop)


def detached(callback: KillCallback) -> Callable[[Stopped], None]:
    """Runs a user's callback on a thread of its own, so that a slow or failing one delays no other."""
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        loop = None

    def call(stop: Stopped) -> None:
        try:
            result = callback(stop)
            if inspect.iscoroutine(result) and loop and loop.is_running():
                asyncio.run_coroutine_threadsafe(result, loop).result()
            elif inspect.iscoroutine(result):
                asyncio.run(result)
        except Exception:
            log.exception("An on_kill callback failed")

    # Not a daemon: the process is probably about to exit, and the clean-up should finish first.
    return lambda stop: threading.Thread(
        target=call, args=[stop], name="breaker-on-kill", daemon=False
    ).start()
