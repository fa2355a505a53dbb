"""Forks, pools and the ways in which a process ends. Each test is a program of its own."""

import subprocess
import sys

import pytest

from breaker_client._outbox import MAX_REPORTS
from tests.client.helpers import environment, history

# Reports are slow, so each is still queued when its process could end. The flush outlasts a busy machine.
PRELUDE = """
import asyncio, atexit, multiprocessing, os, sys, threading, time

late = []
atexit.register(lambda: [call() for call in late])

from breaker_client import Breaker, RunStopped, _connection, _outbox, _transport

def slowly(self, route, *rest, post=_transport.Transport.post):
    time.sleep(0.1 * (route == "reports"))
    return post(self, route, *rest)

_transport.Transport.post = slowly
_connection.LAST_FLUSH_SECONDS = _outbox.LAST_FLUSH_SECONDS = 60
breaker, forking = Breaker("bot", patience=60), multiprocessing.get_context("fork")

def work(name):
    with breaker.action(name):
        pass
"""


@pytest.fixture
def program(fleet):
    def execute(script, prelude=PRELUDE, **variables):
        command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", prelude + script]
        env = environment(fleet) | variables
        return subprocess.run(command, env=env, text=True, capture_output=True, timeout=120)

    return execute


def assert_reported(fleet, done, *names):
    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(history(fleet, None, "action", "outcome")) == [(name, "ok") for name in sorted(names)]


def test_children_deliver_their_own_reports_however_they_end(fleet, program):
    done = program("""
with breaker.action("parent"):
    if (child := os.fork()) == 0:
        work("forked")
        sys.exit()  # It leaves its parent's block too.
    os.waitpid(child, 0)
process = forking.Process(target=work, args=["process"])
process.start()
process.join()
with forking.Pool(1) as pool:  # Leaving it terminates the worker.
    pool.map(work, ["pooled"])
work("last")
""")

    assert_reported(fleet, done, "parent", "forked", "process", "pooled", "last")


def test_work_after_the_main_thread_has_ended_is_reported(fleet, program):
    done = program("""
async def awork():
    async with breaker.action("thread"):
        pass

threading.Thread(target=lambda: (threading.main_thread().join(), asyncio.run(awork()))).start()
late.append(lambda: work("atexit"))
""")

    assert_reported(fleet, done, "thread", "atexit")


def test_an_action_that_is_left_open_does_not_disturb_the_exit(program):
    script = """
from breaker_client import Breaker

@Breaker("bot", patience=60).guard
def lines():
    yield

unread = lines()
next(unread)
"""
    done = program(script, prelude="")  # The prelude would keep the generator alive.

    assert (done.returncode, done.stderr) == (0, "")


def test_a_stop_comes_back_from_a_pool_that_was_forked_inside_a_run(fleet, program):
    fleet.trip()
    done = program("""
def job(run_id):
    with breaker.run(run_id):
        work("job")

with breaker.run() as task, forking.Pool(1) as pool:
    try:
        pool.apply_async(job, [task.id]).get(60)
    except RunStopped as stop:
        print(stop.reason)
""")

    assert done.stdout == "open\n", done.stderr


def test_background_threads_import_nothing_since_a_fork_would_inherit_the_lock(program):
    done = program("""
class Spy:
    def find_spec(self, name, *_):
        if threading.current_thread().name.startswith("breaker"):
            print(name)

sys.meta_path.insert(0, Spy())
with breaker.run():
    asyncio.run(breaker.action("work").astart()).finish()
""")

    assert (done.returncode, done.stdout) == (0, "")


def test_the_queue_is_bounded_and_says_when_it_drops(program, nowhere):
    script = f"""
_connection.LAST_FLUSH_SECONDS = 0
for _ in range({MAX_REPORTS + 3}):
    breaker.anomaly("odd")
print(breaker.dropped_reports)
"""
    done = program(script, BREAKER_URL=nowhere)

    assert done.stdout == "3\n"
    assert "the queue is full" in done.stderr
    assert f"could not deliver {MAX_REPORTS} reports" in done.stderr
