"""Deciding in a child process."""

import asyncio
import os
import pickle
import socket
import threading
from functools import partial

import pytest

from breaker.engine.answers import NearLimit
from breaker.engine.errors import Forbidden, Unavailable
from breaker.engine.notes import note_for_model
from breaker.engine.parsing import parse_policy, starter_text
from breaker.gate import database, remote
from breaker.store.ledger import kill_cache

RELEASED = threading.Event()


def hang():
    RELEASED.wait()
    return "late"


def see_a_new_stamp():
    kill_cache._cached = kill_cache.KillCache(7, {}, frozenset())


def refuse():
    raise Forbidden("Not yours.", field="id", index=3)


@pytest.fixture
def remotely():
    """Runs a scenario against a remote thread. The thread is in this process, but behind the same socket."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        threading.Thread(target=remote.serve, args=[theirs], daemon=True).start()
        yield lambda scenario: asyncio.run(scenario(remote.RemoteThread(ours)))


def test_each_caller_gets_its_own_answer_whatever_its_size(remotely):
    texts = [os.urandom(size) for size in (0, 3_000_000, 1, 70_000)]

    async def scenario(thread):
        return await asyncio.gather(*(thread.run(partial(bytes, text)) for text in texts))

    assert remotely(scenario) == texts


def test_an_error_arrives_whole(remotely):
    with pytest.raises(Forbidden) as raised:
        remotely(lambda thread: thread.run(refuse))

    assert raised.value.body() == {"code": "forbidden", "detail": "Not yours.", "field": "id", "index": 3}


def test_silence_is_a_no_and_the_late_answer_goes_to_nobody(remotely, monkeypatch):
    async def scenario(thread):
        with monkeypatch.context() as patch:
            patch.setattr(database, "PATIENCE_SECONDS", 0.05)
            with pytest.raises(Unavailable):
                await thread.run(hang)
        with pytest.raises(Unavailable):
            await thread.run(int)
        RELEASED.set()
        while True:
            try:
                return await thread.run(partial(str, "fresh"))
            except Unavailable:
                await asyncio.sleep(0.01)

    assert remotely(scenario) == "fresh"


def test_a_new_stamp_of_kills_outdates_what_the_worker_has_cached(remotely):
    """The proxy keeps its upstreams for as long as `latest` is the same object."""

    async def scenario(thread):
        before = kill_cache.latest()
        await thread.run(int)
        assert kill_cache.latest() is before
        await thread.run(see_a_new_stamp)

    remotely(scenario)

    assert kill_cache.latest().stamp is None


def test_a_warning_reads_the_same_in_another_process():
    for signal in parse_policy(starter_text()).signals:
        warnings = [NearLimit(signal.rule.name, "agent:bot", 1, 2, signal)]

        assert note_for_model(pickle.loads(pickle.dumps(warnings))) == note_for_model(warnings)
