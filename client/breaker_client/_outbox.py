"""Delivers reports in order from a background thread, until the server has them."""

import json
import logging
import math
import multiprocessing
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

from breaker_client._threads import running_loop
from breaker_client._transport import Answer, Transport, backoff, encode

MAX_REPORTS = 10_000
MAX_BYTES = 32 * 2**20
BATCH_REPORTS = 200
BATCH_BYTES = 900_000  # Under the megabyte that proxies allow by default.
TIMEOUT_SECONDS = 10
LAST_FLUSH_SECONDS = 5

_ESSENTIAL = ("id", "agent", "action", "anomaly")
_CONTENT = ("args", "result", "error", "detail")

log = logging.getLogger("breaker_client")

exiting = threading.Event()  # Set once the flush at exit has begun: there will be no other.


@dataclass
class _Entry:
    body: bytes  # Empty once it has been dropped: it keeps its place for those who wait behind it.
    alone: bool = False  # It was in a batch that was refused for no named report.
    delivered: Future[None] | None = None


class Outbox:
    def __init__(self, transport: Transport, on_answer: Callable[[Answer], None]) -> None:
        self.dropped = 0
        self.note: str | None = None  # For the model, from the latest receipt.
        self._failure: str | None = None
        self._failing_since = math.inf
        self._transport = transport
        self._on_answer = on_answer
        self._entries: deque[_Entry] = deque()
        self._bytes = 0
        # Re-entrant, because the garbage collector can report an abandoned stream at any point.
        self._changed = threading.Condition(threading.RLock())
        threading.Thread(target=self._deliver, name="breaker-reports", daemon=True).start()

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def delay_reason(self) -> str:
        """Why reports are waiting."""
        return self._failure or "earlier reports are still unanswered"

    def has_failed_for(self, seconds: float) -> bool:
        return time.monotonic() - self._failing_since >= seconds

    def put(self, report: Mapping[str, Any]) -> None:
        entry = _Entry(encode(report))
        with self._changed:
            if fits := len(self._entries) < MAX_REPORTS and self._bytes + len(entry.body) <= MAX_BYTES:
                self._entries.append(entry)
                self._bytes += len(entry.body)
                self._changed.notify()
        if not fits:
            self._drop(1, "the queue is full")
        elif _may_end_unflushed() and not self._failure:
            self.flush(LAST_FLUSH_SECONDS)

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
            if not (bodies := [entry.body for entry in batch if entry.body]):
                self._remove(batch)
                continue
            answer = self._transport.post("reports", b"[" + b",".join(bodies) + b"]", TIMEOUT_SECONDS)
            if answer.status == 200 and "recorded" in answer.body:
                self._failure, self._failing_since = None, math.inf
                self.note = answer.body.get("note")
                self._on_answer(answer)
                self._remove(batch)
            elif answer.status in (400, 401, 403, 409, 413):
                self._failure, self._failing_since = None, math.inf
                self._refused(batch, answer)
            else:
                self._failure, self._failing_since = answer.detail, min(self._failing_since, time.monotonic())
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
                if batch and (size > BATCH_BYTES or batch[0].alone):
                    break
                batch.append(entry)
            return batch

    def _refused(self, batch: list[_Entry], answer: Answer) -> None:
        """Sending the same again cannot help, and one bad report must not hold up the others."""
        sent = [entry for entry in batch if entry.body]
        index = 0 if len(sent) == 1 else answer.body.get("index")
        if answer.status == 401:
            self._drop(len(sent), answer.detail)
            self._remove(batch)
        elif isinstance(index, int) and 0 <= index < len(sent):
            self._trim(sent[index], answer)
        else:  # A proxy's limit or filter: find out which of them it objects to.
            for entry in sent:
                entry.alone = True

    def _trim(self, entry: _Entry, answer: Answer) -> None:
        """Leave out the field that was named, or else the content, so that the rest still counts."""
        report = json.loads(entry.body)
        named = str(answer.body.get("field") or "").partition(".")[0]
        omitted = [key for key in ([named] if named else _CONTENT) if key in report and key not in _ESSENTIAL]
        if omitted:
            log.error("A report was refused and is sent without %s: %s", ", ".join(omitted), answer.detail)
            body = encode(report | dict.fromkeys(omitted))
        else:
            self._drop(1, answer.detail)
            body = b""
        with self._changed:
            self._bytes += len(body) - len(entry.body)
            entry.body = body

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


def _may_end_unflushed() -> bool:
    """A pool's workers are daemons, which their parent terminates as soon as it has their results."""
    return exiting.is_set() or (multiprocessing.current_process().daemon and running_loop() is None)
