"""Replays that outlast a request, with jobs that the test ends."""

import threading

import pytest
from django.core.cache import cache

from breaker.engine.errors import Unavailable
from breaker.tuning import background
from breaker.tuning.background import Progress, follow
from breaker.tuning.replay import Summary
from breaker.tuning.spreads import Spreads
from breaker.tuning.worker import Findings
from tests.support import eventually

FOUND = Findings(Summary(), Spreads({}, {}))


class Job:
    """It is half done until it `may_end`."""

    def __init__(self):
        self.may_end = threading.Event()
        self.starts = []

    def __call__(self, tell):
        self.starts.append(threading.current_thread())
        while not self.may_end.wait(0.02):
            tell(0.5)
        return FOUND


@pytest.fixture
def job(transactional_db, monkeypatch):
    monkeypatch.setattr(background, "NEWS_SECONDS", 0)
    for lease in ("WANTED_SECONDS", "PROGRESS_SECONDS", "FAILURE_SECONDS"):
        monkeypatch.setattr(background, lease, 3600)
    job = Job()
    yield job
    job.may_end.set()
    join_replays()


def join_replays():
    eventually(lambda: all(thread.name != "backtest" for thread in threading.enumerate()))


def test_a_job_runs_once_however_often_it_is_asked_for(job):
    assert follow("a", job) == Progress()
    eventually(lambda: follow("a", job) == Progress(50))
    job.may_end.set()

    eventually(lambda: follow("a", job) == FOUND)
    assert len(job.starts) == 1


def test_a_job_that_nobody_asks_for_ends_and_can_start_again(job):
    eventually(lambda: follow("a", job) == Progress(50))
    first = job.starts[0]

    cache.delete("a:wanted")  # as when it expires

    eventually(lambda: not first.is_alive())
    eventually(lambda: follow("a", job) == Progress(50))
    assert len(job.starts) == 2


def test_a_third_job_waits_its_turn(job):
    for key in "ab":
        eventually(lambda key=key: follow(key, job) == Progress(50))

    assert follow("c", job) == Progress(is_queued=True)
    job.may_end.set()
    eventually(lambda: follow("c", job) == FOUND)


@pytest.mark.parametrize(("error", "words"), [(Unavailable("Too slow."), "Too slow"), (KeyError(), "log")])
def test_a_failure_is_told_and_not_started_again_at_once(job, error, words):
    def fail(tell):
        raise error

    follow("a", fail)
    join_replays()

    with pytest.raises(Unavailable, match=words):
        follow("a", job)
