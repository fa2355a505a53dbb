"""Runs one job and records how it went, for the timer and for Celery alike."""

import logging
import threading
import time
from contextlib import suppress
from datetime import timedelta

from django.db import Error, connection
from django.db.models import Q
from django.utils import timezone
from django.utils.module_loading import import_string

from breaker.jobs.table import Job
from breaker.store.models import JobRun

logger = logging.getLogger(__name__)

# Every write is a disk flush under the lock that decisions need, so frequent jobs record only some runs.
RECORD_EVERY_SECONDS = 15
RETRY_SECONDS = 300


class Runner:
    def __init__(self, job: Job) -> None:
        self.job = job
        self._busy = threading.Lock()
        self._error = ""
        self._record_at = 0.0

    def tick(self) -> None:
        """Run the job if it is due and not running here already. Never raises."""
        if not self._busy.acquire(blocking=False):
            return
        try:
            if self._claim():
                import_string(self.job.function)()
                self._succeeded()
        except Exception as error:
            self._failed(error)
        finally:
            self._busy.release()

    def _claim(self) -> bool:
        if self.job.every_seconds == self.job.tick_seconds:
            return True
        now = timezone.now()
        JobRun.objects.get_or_create(name=self.job.name, defaults={"due_at": now})
        interval = timedelta(seconds=self.job.every_seconds)
        # Further off than one interval means that the clock or the interval has changed.
        due = JobRun.objects.filter(Q(due_at__lte=now) | Q(due_at__gt=now + 2 * interval), name=self.job.name)
        # If this run fails or is killed, the next one comes soon rather than after a whole interval.
        retry_at = now + min(interval, timedelta(seconds=RETRY_SECONDS))
        return due.exists() and due.update(due_at=retry_at) == 1

    def _succeeded(self) -> None:
        if self._error:
            logger.info("Job %s works again", self.job.name, extra={"job": self.job.name})
        if self._error or time.monotonic() >= self._record_at:
            now = timezone.now()
            self._record(succeeded_at=now, due_at=now + timedelta(seconds=self.job.every_seconds), error="")
        self._error = ""

    def _failed(self, error: Exception) -> None:
        connection.close()  # It may be broken. The next run opens a new one.
        # Only the kind is stored: a message could hold a channel's secret.
        kind, previous = type(error).__name__, self._error
        self._error = kind
        if kind != previous:
            logger.error("Job %s failed", self.job.name, exc_info=error, extra={"job": self.job.name})
            with suppress(Error):
                self._record(error=kind)

    def _record(self, **fields: object) -> None:
        JobRun.objects.update_or_create(name=self.job.name, defaults=fields)
        self._record_at = time.monotonic() + RECORD_EVERY_SECONDS
