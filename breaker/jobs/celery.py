"""The Celery application behind `breaker worker` and `breaker beat`.

A message says only "look at this job now". The work itself is in SQL, so Redis can lose anything.
"""

from datetime import UTC, datetime

from celery import Celery
from django.conf import settings

from breaker.jobs.runner import Runner
from breaker.jobs.table import JOBS

TASK = "breaker.run_job"
QUEUE = "breaker"

_runners = {job.name: Runner(job) for job in JOBS}

app = Celery("breaker", broker=settings.BREAKER_REDIS_URL)
app.conf.update(
    beat_schedule={
        job.name: {
            "task": TASK,
            "args": [job.name],
            "schedule": job.tick_seconds,
            "last_run_at": datetime.fromtimestamp(0, UTC),  # so the first tick comes at once
            "options": {"expires": 60},  # a worker that returns after an outage has no backlog
        }
        for job in JOBS
    },
    beat_scheduler="celery.beat:Scheduler",  # in memory: what is due is kept in the database
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    broker_transport_options={"socket_connect_timeout": 5, "socket_timeout": 15},
    task_default_queue=QUEUE,
    task_ignore_result=True,
    # A job never overlaps itself in one process, so with a thread to spare no slow job delays another.
    worker_concurrency=len(JOBS) + 1,
    worker_enable_remote_control=False,
    worker_pool="threads",
)


@app.task(name=TASK)  # type: ignore[untyped-decorator]
def run_job(name: str) -> None:
    if runner := _runners.get(name):  # During an upgrade, beat may know a job that this worker does not.
        runner.tick()
