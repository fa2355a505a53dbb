"""The job that sends. Each channel has a thread to itself, so a dead receiver delays no other."""

import logging
import threading
import time

from django.db import Error as DatabaseError
from django.utils import timezone

from breaker.jobs.notifications import batches, schedule
from breaker.jobs.notifications.sender import Sender

logger = logging.getLogger(__name__)

MOST_SENDERS = 128
MOST_FAILING_SENDERS = 64  # the other places are kept for channels that work
LOOK_SECONDS = 0.5
LONGEST_RUN_SECONDS = 30  # then the job reports its success, and its next run takes over the senders


class Dispatcher:
    def __init__(self) -> None:
        self._senders: dict[int, Sender] = {}
        self._done = threading.Event()
        self._running = threading.Lock()

    def run(self) -> None:
        """Send what is due, until nothing is on its way."""
        with self._running:
            until = time.monotonic() + LONGEST_RUN_SECONDS
            self._step()
            while self._senders and time.monotonic() < until:
                self._done.wait(LOOK_SECONDS)
                self._step()

    def _step(self) -> None:
        self._done.clear()
        for sender in [sender for sender in self._senders.values() if sender.is_over]:
            schedule.settle(sender.channel, *sender.outcome())
            del self._senders[sender.channel.id]
        for turn in schedule.due(timezone.now(), excluding=self._senders):
            if len(self._senders) < (MOST_FAILING_SENDERS if turn.channel.failures else MOST_SENDERS):
                self._launch(turn)

    def _launch(self, turn: schedule.Turn) -> None:
        channel, now = turn.channel, timezone.now()
        try:
            packed = batches.pack(channel, now, urgent_only=turn.urgent_only)
        except DatabaseError:
            raise
        except Exception:  # one channel's trouble must not stop the others
            if schedule.lease(channel, now):
                logger.exception("A message could not be written", extra={"channel": channel.id})
                schedule.settle(channel, [], [], "A message could not be written. See the server's log.")
            return
        if packed and schedule.lease(channel, now):
            self._senders[channel.id] = Sender(channel, packed, self._done.set)


deliver = Dispatcher().run
