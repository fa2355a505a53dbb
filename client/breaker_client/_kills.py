"""Tells work in flight about kills, using one long poll for the whole process."""

import asyncio
import contextlib
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from breaker_client._errors import Stopped, unauthorized
from breaker_client._threads import Pool
from breaker_client._transport import Transport, backoff

POLL_SECONDS = 25

log = logging.getLogger("breaker_client")


@dataclass(eq=False)
class Listener:
    """`notify` runs once a kill, on `loop` or else on the watcher's thread. It must be quick."""

    subjects: frozenset[str]
    notify: Callable[[Stopped], None]
    loop: asyncio.AbstractEventLoop | None = None
    notified: bool = False


class KillWatcher:
    def __init__(self, transport: Transport, pool: Pool) -> None:
        self.kills: frozenset[str] = frozenset()
        self._transport = transport
        self._pool = pool
        self._listeners: set[Listener] = set()
        # Re-entrant, because the garbage collector can end an abandoned action at any point.
        self._lock = threading.RLock()
        self._polling = False

    def add(self, listener: Listener) -> None:
        with self._lock:
            self._listeners.add(listener)
            start, self._polling = not self._polling, True
        if start:
            threading.Thread(target=self._poll, name="breaker-kills", daemon=True).start()
        elif listener.subjects & self.kills:
            # The poll will not mention this kill again, but it may have been released a moment ago.
            self._pool.submit(partial(self._confirm, listener))

    def remove(self, listener: Listener) -> None:
        with self._lock:
            self._listeners.discard(listener)

    def stop_for(self, subject: str) -> Stopped:
        detail = f"{subject} has been killed. Stop now: only a person can release it."
        return Stopped("killed", detail, subject, url=self._transport.url)

    def _poll(self) -> None:
        query: dict[str, Any] = {}
        pauses = backoff(1)
        while self._has_listeners():
            answer = self._transport.status(query, POLL_SECONDS + 10)
            if answer.status == 200 and "version" in answer.body:
                query, pauses = {"version": answer.body["version"], "wait": POLL_SECONDS}, backoff(1)
                self.kills = frozenset(answer.body.get("kills", ()))
                self._notify_listeners(self.kills, self.stop_for)
                continue
            if answer.status == 401 and "code" in answer.body:
                # No kill can be heard of any more, so revoking a token must not shield work from one.
                self._stop_all(unauthorized(answer.detail))
            time.sleep(next(pauses))

    def _stop_all(self, stop: Stopped) -> None:
        self._notify_listeners(frozenset({"fleet"}), lambda _subject: stop)

    def _has_listeners(self) -> bool:
        with self._lock:
            self._polling = bool(self._listeners)
            return self._polling

    def _confirm(self, listener: Listener) -> None:
        answer = self._transport.status({}, 10)
        self._notify_listeners(frozenset(answer.body.get("kills", self.kills)), self.stop_for, only=listener)

    def _notify_listeners(
        self, kills: frozenset[str], stop_for: Callable[[str], Stopped], only: Listener | None = None
    ) -> None:
        by_loop, stop_for = defaultdict(list), cache(stop_for)
        with self._lock:
            for listener in self._listeners & {only} if only else self._listeners.copy():
                hit = listener.subjects & kills
                if hit and not listener.notified:
                    by_loop[listener.loop].append((listener, stop_for(min(hit))))
                listener.notified = bool(hit)
        # These first, so that a block which the kill cancels finds its agent's callbacks under way.
        _notify(by_loop.pop(None, ()))
        # One wake-up for each loop: a thousand of them would each wait their turn for the GIL.
        for loop, due in by_loop.items():
            assert loop
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(_notify, due)


def _notify(due: Iterable[tuple[Listener, Stopped]]) -> None:
    for listener, stop in due:
        try:
            listener.notify(stop)
        except Exception:  # Such as a process that is out of threads. The others must still be told.
            log.exception("Breaker could not pass a kill on")
