import threading
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone
from django.utils.module_loading import import_string

from breaker.jobs import health, runner, timer
from breaker.jobs.runner import Runner
from breaker.jobs.table import JOBS, Job
from breaker.jobs.timer import Timer
from breaker.store.models import JobRun
from tests.support import eventually

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def job(monkeypatch):
    """Makes a job of any function, and lists it."""
    functions, jobs = {}, []
    monkeypatch.setattr(runner, "import_string", functions.get)
    monkeypatch.setattr(health, "JOBS", jobs)
    monkeypatch.setattr(timer, "STOP_SECONDS", 60)  # or a slow job could write into the next test

    def make(function, every_seconds):
        name = f"job-{len(jobs)}"
        functions[name] = function
        jobs.append(Job(name, name, every_seconds))
        return jobs[-1]

    return make


def let_pass(**duration):
    JobRun.objects.update(
        **{field: F(field) - timedelta(**duration) for field in ("created_at", "succeeded_at", "due_at")}
    )


@pytest.mark.parametrize("listed", JOBS, ids=lambda listed: listed.name)
def test_every_listed_job_runs_on_an_empty_database(listed):
    import_string(listed.function)()


def test_a_rare_job_keeps_its_schedule_across_restarts(job):
    runs = []
    hourly = job(lambda: runs.append(timezone.now()), 3600)

    for minutes, expected in [(0, 1), (59, 1), (2, 2)]:
        let_pass(minutes=minutes)
        Runner(hourly).tick()
        assert len(runs) == expected


def test_a_rare_job_that_failed_is_tried_again_soon(job):
    divisors = [1, 0]
    daily = Runner(job(lambda: 1 / divisors.pop(), 86_400))

    daily.tick()
    assert health.statuses()[0].error == "ZeroDivisionError"

    let_pass(minutes=6)
    daily.tick()
    assert health.statuses()[0].error == ""
    assert health.statuses()[0].succeeded_at


def test_a_job_is_stalled_when_it_stops_or_never_starts(job):
    stopped, _never_started, hourly = job(list, 1), job(list, 3600), job(list, 3600)
    health.expect_jobs()
    Runner(stopped).tick()
    Runner(hourly).tick()
    assert health.stalled() == []

    let_pass(minutes=3)

    assert [status.name for status in health.stalled()] == ["job-0", "job-1"]


def test_a_stuck_job_delays_no_other_and_runs_in_one_worker_only(job):
    release, stuck_runs, quick_runs = threading.Event(), [], []
    jobs = [
        job(lambda: stuck_runs.append(1) or release.wait(), 0.01),
        job(lambda: quick_runs.append(1), 0.01),
    ]
    workers = [Timer(jobs), Timer(jobs)]
    for worker in workers:
        worker.start()
    try:
        eventually(lambda: stuck_runs and len(quick_runs) > 20)
        assert len(stuck_runs) == 1
    finally:
        release.set()
        for worker in workers:
            worker.stop()


def test_another_worker_takes_over_the_jobs(job):
    threads = set()
    jobs = [job(lambda: threads.add(threading.current_thread()), 0.01)]
    first, second = Timer(jobs), Timer(jobs)
    first.start()
    eventually(lambda: threads)
    second.start()

    first.stop()

    eventually(lambda: len(threads) == 2)
    second.stop()
