"""Sends one channel's messages on a background thread, without database access."""

import threading
import time
from collections.abc import Callable

from breaker.jobs.notifications import transport
from breaker.jobs.notifications.batches import Batch
from breaker.store import channels, encryption
from breaker.store.models import Channel, Delivery

TURN_SECONDS = 1  # no batch is begun after this, so that a kill need not wait for a backlog
DEADLINE_SECONDS = transport.TIMEOUT_SECONDS + 5  # a receiver that drips its answer never times out


class Sender:
    def __init__(self, channel: Channel, batches: list[Batch], on_done: Callable[[], None]) -> None:
        self.channel = channel
        self._batches = batches
        self._on_done = on_done
        self._sent = 0
        self._error: str | None = None  # "" once everything was sent
        self._started = time.monotonic()
        threading.Thread(target=self._run, name=f"channel-{channel.id}", daemon=True).start()

    @property
    def is_over(self) -> bool:
        return self._error is not None or time.monotonic() > self._started + DEADLINE_SECONDS

    def outcome(self) -> tuple[list[Delivery], list[Delivery], str]:
        """What was delivered, what failed, and why. What was never begun is in neither."""
        error, sent = self._error, self._sent
        if error is None:
            error = transport.NO_ANSWER if sent < len(self._batches) else ""
        delivered = [one for batch in self._batches[:sent] for one in batch.deliveries]
        return delivered, self._batches[sent].deliveries if error else [], error

    def _run(self) -> None:
        try:
            self._send()
            self._error = ""
        except transport.Undelivered as error:
            self._error = str(error)
        except encryption.Unreadable:
            self._error = channels.UNREADABLE
        except Exception as error:
            # Neither its message nor its traceback is logged, since they may quote the address.
            self._error = f"Sending failed with {type(error).__name__}."
        self._on_done()

    def _send(self) -> None:
        to = channels.credentials(self.channel)
        for batch in self._batches:
            batch.content.send(to)
            self._sent += 1
            if time.monotonic() > self._started + TURN_SECONDS:
                return
