"""Delivers reports in order from a background thread, until the server has them."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

from breaker_client.transport import Answer, Transport, backoff, encode

MAX_REPORTS = 10_000
MAX_BYTES = 32 * 2**20
BATCH_REPORTS = 200
BATCH_BYTES = 900_000  # Under the megabyte that proxies allow by default.
TIMEOUT_SECONDS = 10

log = logging.getLogger("breaker_client")


@dataclass
class _Entry:
    body: bytes  # Empty once it has been dropped: it keeps its place for those who wait behind it.
    fallback: bytes
    delivered: Future[None] | None = None


class Outbox:
    def __init__(self, transport: Transport, on_answer: Callable[[Answer], None]) -> None:
        self.dropped = 0
        self.failure: str | None = None  # Why the last delivery failed, while it is being retried.
        self._transport = transport
        self._on_answer = on_answer
        self._entries: deque[_Entry] = deque()
        self._bytes = 0
        # Re-entrant, because the garbage collector can report an abandoned stream at any point.
        self._changed = threading.Condition(threading.RLock())
        threading.Thread(target=self._deliver, name="breaker-reports", daemon=True).start()

    def __len__(self) -> int:
        return len(self._entries)

    def put(self, report: Mapping[str, Any], fallback: Mapping[str, Any] | None = None) -> None:
        """Queue a report. If the server finds it malformed, `fallback` goes in its place."""
        entry = _Entry(encode(report), encode(fallback) if fallback else b"")
        with self._changed:
            if len(self._entries) < MAX_REPORTS and self._bytes + len(entry.body) <= MAX_BYTES:
                self._entries.append(entry)
                self._bytes += len(entry.body)
                self._changed.notify()
                return
        self._drop(1, "the queue is full")

    def delivered(self) -> Future[None] | None:
        """Resolves when everything queued so far has left the queue. None if nothing is waiting."""
        with self._changed:
            if not self._entries:
                return None
            last = self._entries[-1]
            if last.delivered is None:
                last.delivered = Future()
                last.delivered.set_running_or_notify_cancel()  # It is shared: no waiter may cancel it.
            return last.delivered

    def flush(self, timeout_seconds: float) -> bool:
        delivered = self.delivered()
        return delivered is None or bool(wait([delivered], timeout_seconds).done)

    def _deliver(self) -> None:
        pauses = backoff(1)
        while True:
            batch = self._next_batch()
            body = b"[" + b",".join(entry.body for entry in batch if entry.body) + b"]"
            answer = self._transport.post("reports", body, TIMEOUT_SECONDS)
            if answer.status == 200 and "recorded" in answer.body:
                self.failure = None
                self._on_answer(answer)
                self._remove(batch)
            elif answer.status in (400, 401, 403, 409, 413):
                self.failure = None
                self._refused(batch, answer)
            else:
                self.failure = answer.detail
                time.sleep(next(pauses))
                continue
            pauses = backoff(1)

    def _next_batch(self) -> list[_Entry]:
        with self._changed:
            self._changed.wait_for(lambda: self._entries)
            batch: list[_Entry] = []
            size = 0
            while len(batch) < min(len(self._entries), BATCH_REPORTS):
                entry = self._entries[len(batch)]
                size += len(entry.body)
                if batch and size > BATCH_BYTES:
                    break
                batch.append(entry)
            return batch

    def _refused(self, batch: list[_Entry], answer: Answer) -> None:
        """Sending the same again cannot help, and one bad report must not hold up the others."""
        index = answer.body.get("index")
        sent = [entry for entry in batch if entry.body]
        if not isinstance(index, int) or not 0 <= index < len(sent):
            self._drop(len(sent), answer.detail)
            self._remove(batch)
            return
        entry = sent[index]
        if entry.fallback:
            log.error("A report was malformed and is sent without its figures: %s", answer.detail)
        else:
            self._drop(1, answer.detail)
        with self._changed:
            self._bytes += len(entry.fallback) - len(entry.body)
            entry.body, entry.fallback = entry.fallback, b""
        if len(sent) == 1 and not entry.body:
            self._remove(batch)

    def _remove(self, batch: list[_Entry]) -> None:
        with self._changed:
            for _ in batch:
                self._bytes -= len(self._entries.popleft().body)
        for entry in batch:
            if entry.delivered:
                entry.delivered.set_result(None)

    def _drop(self, count: int, why: str) -> None:
        with self._changed:
            before, self.dropped = self.dropped, self.dropped + count
        if before < 10 or before // 1000 != self.dropped // 1000:
            log.error("Breaker dropped a report (%d so far): %s", self.dropped, why)
