"""Runs the jobs inside `breaker serve` when there is no Redis, each on a thread of its own."""

import fcntl
import threading
import time
from collections.abc import Sequence
from typing import IO

from django.conf import settings
from django.db import connection

from breaker import gil
from breaker.jobs.runner import Runner
from breaker.jobs.table import JOBS, Job

TAKE_OVER_SECONDS = 1
STOP_SECONDS = 0.5
KEEP_CONNECTION_SECONDS = 5  # Only frequent jobs keep one: PostgreSQL allows 100 in all by default.


class Timer:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self._locks = settings.BREAKER_HOME / "jobs"
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=[job], name=f"job-{job.name}", daemon=True)
            for job in jobs
        ]

    def start(self) -> None:
        self._locks.mkdir(exist_ok=True)
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Wait briefly for running jobs. One that is cut short is run again at the next start."""
        self._stopping.set()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _repeat(self, job: Job) -> None:
        runner = Runner(job)
        # One worker holds a job's lock for life. If it dies, the system frees the lock for another.
        with (self._locks / f"{job.name}.lock").open("a") as lock:
            while not self._stopping.is_set():
                if _try_to_hold(lock):
                    with gil.switching_often():
                        runner.tick()
                    if job.tick_seconds > KEEP_CONNECTION_SECONDS:
                        connection.close()
                    self._stopping.wait(job.tick_seconds)
                else:
                    self._stopping.wait(TAKE_OVER_SECONDS)
        connection.close()


def _try_to_hold(lock: IO[str]) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


_running: list[Timer] = []


def start() -> None:
    if not settings.BREAKER_REDIS_URL and not _running:
        _running.append(Timer(JOBS))
        _running[0].start()


def stop() -> None:
    if _running:
        _running.pop().stop()
