"""One channel's parcels on their way, on a thread that never touches the database."""

import threading
import time
from collections.abc import Callable

from breaker.jobs.notifications import transport
from breaker.jobs.notifications.parcels import Parcel
from breaker.store import channels, sealing
from breaker.store.models import Channel, Delivery

TURN_SECONDS = 1  # no parcel is begun after this, so that a kill need not wait for a backlog
DEADLINE_SECONDS = transport.TIMEOUT_SECONDS + 5  # a receiver that drips its answer never times out


class Flight:
    def __init__(self, channel: Channel, parcels: list[Parcel], on_landing: Callable[[], None]) -> None:
        self.channel = channel
        self._parcels = parcels
        self._on_landing = on_landing
        self._sent = 0
        self._error: str | None = None  # "" after a good landing
        self._started = time.monotonic()
        threading.Thread(target=self._fly, name=f"channel-{channel.id}", daemon=True).start()

    @property
    def is_over(self) -> bool:
        return self._error is not None or time.monotonic() > self._started + DEADLINE_SECONDS

    def outcome(self) -> tuple[list[Delivery], list[Delivery], str]:
        """What was delivered, what failed, and why. What was never begun is in neither."""
        error, sent = self._error, self._sent
        if error is None:
            error = transport.NO_ANSWER if sent < len(self._parcels) else ""
        delivered = [one for parcel in self._parcels[:sent] for one in parcel.deliveries]
        return delivered, self._parcels[sent].deliveries if error else [], error

    def _fly(self) -> None:
        try:
            self._send()
            self._error = ""
        except transport.Undelivered as error:
            self._error = str(error)
        except sealing.Unreadable:
            self._error = channels.UNREADABLE
        except Exception as error:
            # Neither its message nor its traceback is logged, since they may quote the address.
            self._error = f"Sending failed with {type(error).__name__}."
        self._on_landing()

    def _send(self) -> None:
        to = channels.credentials(self.channel)
        for parcel in self._parcels:
            parcel.content.send(to)
            self._sent += 1
            if time.monotonic() > self._started + TURN_SECONDS:
                return
