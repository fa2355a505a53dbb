"""What all `Breaker` objects of one process share for a server and token: connections and threads."""

import atexit
import logging
import multiprocessing.util
import os
import threading
import time

from breaker_client._conversations import Conversations
from breaker_client._errors import Stopped, from_answer
from breaker_client._kills import KillWatcher
from breaker_client._outbox import LAST_FLUSH_SECONDS, Outbox, exiting
from breaker_client._threads import Pool
from breaker_client._transport import Answer, Transport

ASYNC_ASKS = 16
REMEMBERED_STOPS = 1_000

log = logging.getLogger("breaker_client")


class Connection:
    def __init__(self, url: str, token: str) -> None:
        self.transport = Transport(url, token)
        # Async callers ask on these threads, so no connection is tied to an event loop.
        self.pool = Pool(ASYNC_ASKS, "breaker-ask")
        self.outbox = Outbox(self.transport, self._note_stops)
        self.watcher = KillWatcher(self.transport, self.pool)
        self.conversations = Conversations()
        self.observe_mode_explained = False
        self._stops: dict[str, Stopped] = {}
        self._lock = threading.Lock()

    def remember(self, stop: Stopped) -> None:
        """Keep a stop, so that an outage does not lift it for callers who chose to fail open."""
        with self._lock:
            self._stops[stop.subject or "fleet"] = Stopped(*stop.args)
            if len(self._stops) > REMEMBERED_STOPS:
                del self._stops[next(iter(self._stops))]

    def forget(self, subjects: frozenset[str]) -> None:
        with self._lock:
            for subject in subjects:
                self._stops.pop(subject, None)

    def known_stop(self, subjects: frozenset[str]) -> Stopped | None:
        if killed := subjects & self.watcher.kills:
            return self.watcher.stop_for(min(killed))
        stop = next(filter(None, map(self._stops.get, subjects)), None)
        return Stopped(*stop.args) if stop else None

    def _note_stops(self, answer: Answer) -> None:
        for refusal in answer.body.get("stops", ()):
            self.remember(from_answer(Stopped, refusal))


_connections: dict[tuple[str, str], Connection] = {}
_connections_lock = threading.Lock()


def connection_to(url: str, token: str) -> Connection:
    if connection := _connections.get((url, token)):
        return connection
    with _connections_lock:
        if not _connections and multiprocessing.parent_process():
            # A multiprocessing child ends with os._exit, which skips atexit.
            multiprocessing.util.Finalize(None, _flush_at_exit, exitpriority=0)
        if (url, token) not in _connections:
            _connections[url, token] = Connection(url, token)
        return _connections[url, token]


@atexit.register
def _flush_at_exit() -> None:
    if exiting.is_set():
        return
    exiting.set()
    deadline = time.monotonic() + LAST_FLUSH_SECONDS
    for outbox in [connection.outbox for connection in _connections.copy().values()]:
        if not outbox.flush(max(deadline - time.monotonic(), 0)):
            log.error(
                "Breaker could not deliver %d reports before exit: %s", len(outbox), outbox.delay_reason
            )


def _reset_after_fork() -> None:
    """A forked child has none of the threads, and must not share the parent's sockets or resend its queue."""
    global _connections_lock  # noqa: PLW0603 - another thread may have held it at the fork
    _connections.clear()
    exiting.clear()
    _connections_lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
