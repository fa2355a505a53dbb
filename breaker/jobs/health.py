"""Says which jobs have stopped succeeding, for the console, /metrics and `breaker jobs`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from breaker.jobs.table import JOBS
from breaker.store.models import Fleet, JobRun
from breaker.store.warnings import Notice, about_fleets, about_installation

GRACE = timedelta(minutes=2)


@dataclass(frozen=True)
class Status:
    name: str
    every_seconds: float
    succeeded_at: datetime | None
    error: str  # the kind of exception, if the latest run failed
    is_stalled: bool


def expect_jobs() -> None:
    """Start each job's clock, so that one which never runs at all comes to count as stalled."""
    JobRun.objects.bulk_create([JobRun(name=job.name) for job in JOBS], ignore_conflicts=True)


def statuses() -> list[Status]:
    now = timezone.now()
    runs = JobRun.objects.in_bulk(field_name="name")
    found = []
    for job in JOBS:
        run = runs.get(job.name) or JobRun()
        interval = timedelta(seconds=job.every_seconds)
        expected_at = run.succeeded_at + interval if run.succeeded_at else run.created_at
        is_stalled = now > expected_at + GRACE
        found.append(Status(job.name, job.every_seconds, run.succeeded_at, run.error, is_stalled))
    return found


def stalled() -> list[Status]:
    return [status for status in statuses() if status.is_stalled]


def warnings(fleets: Sequence[Fleet]) -> list[Notice]:
    """All that is wrong for these fleets: the store's warnings, and stalled jobs."""
    found = list(about_installation())
    if names := ", ".join(job.name for job in stalled()):
        text = (
            f"Background jobs have stalled: {names}. Breakers still trip. Run “breaker jobs” for the cause."
        )
        found.append(Notice("jobs_stalled", text))
    return [*found, *about_fleets(fleets)]
