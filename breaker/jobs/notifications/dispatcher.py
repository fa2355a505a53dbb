"""The job that sends. Each channel has a thread to itself, so a dead receiver delays no other."""

import logging
import threading
import time

from django.db import Error as DatabaseError
from django.utils import timezone

from breaker.jobs.notifications import parcels, schedule
from breaker.jobs.notifications.flight import Flight

logger = logging.getLogger(__name__)

MOST_FLIGHTS = 128
MOST_FAILING_FLIGHTS = 64  # the other places are kept for channels that work
LOOK_SECONDS = 0.5
LONGEST_RUN_SECONDS = 30  # then the job reports its success, and its next run takes over the flights


class Dispatcher:
    def __init__(self) -> None:
        self._flights: dict[int, Flight] = {}
        self._landed = threading.Event()
        self._running = threading.Lock()

    def run(self) -> None:
        """Send what is due, until nothing is on its way."""
        with self._running:
            until = time.monotonic() + LONGEST_RUN_SECONDS
            self._step()
            while self._flights and time.monotonic() < until:
                self._landed.wait(LOOK_SECONDS)
                self._step()

    def _step(self) -> None:
        self._landed.clear()
        for flight in [flight for flight in self._flights.values() if flight.is_over]:
            schedule.settle(flight.channel, *flight.outcome())
            del self._flights[flight.channel.id]
        for turn in schedule.due(timezone.now(), excluding=self._flights):
            if len(self._flights) < (MOST_FAILING_FLIGHTS if turn.channel.failures else MOST_FLIGHTS):
                self._launch(turn)

    def _launch(self, turn: schedule.Turn) -> None:
        channel, now = turn.channel, timezone.now()
        try:
            packed = parcels.pack(channel, now, urgent_only=turn.urgent_only)
        except DatabaseError:
            raise
        except Exception:  # one channel's trouble must not stop the others
            if schedule.lease(channel, now):
                logger.exception("A message could not be written", extra={"channel": channel.id})
                schedule.settle(channel, [], [], "A message could not be written. See the server's log.")
            return
        if packed and schedule.lease(channel, now):
            self._flights[channel.id] = Flight(channel, packed, self._landed.set)


deliver = Dispatcher().run
