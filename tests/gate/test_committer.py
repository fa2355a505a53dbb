import asyncio
import json
import threading
from types import SimpleNamespace

import pytest

from breaker.engine.errors import Unavailable
from breaker.engine.parsing import parse_ask, parse_reports
from breaker.gate import committer, database
from breaker.gate.batch import Batch
from breaker.gate.committer import Committer
from breaker.gate.decider import Decider

ASK = parse_ask(b'{"agent": "bot", "action": "work"}')


def caller_in(fleet):
    return SimpleNamespace(fleet=fleet, fleet_id=1, token=SimpleNamespace(id=1, labels={}))


BUSY, QUIET = caller_in("busy"), caller_in("quiet")


@pytest.fixture
def turns(monkeypatch):
    """Each batch's sizes by fleet, in place of its commit. A fleet named "locked" is never free."""
    taken = []

    def commit(batch):
        sizes = {fleet: len(entries) for fleet, entries in batch.entries.items() if fleet != "locked"}
        taken.append(sizes)
        return {fleet: [None] * size for fleet, size in sizes.items()}

    monkeypatch.setattr(Batch, "commit", commit)
    return taken


def submit_together(callers, command=ASK):
    async def submit():
        gate = Committer(Decider())
        return await asyncio.gather(
            *(gate.submit(caller, command) for caller in callers), return_exceptions=True
        )

    return asyncio.run(submit())


def test_waiting_requests_share_commits_and_fleets_take_turns(turns):
    full = committer.BATCH_REQUESTS

    submit_together([BUSY] * 3 * full + [QUIET])

    assert turns == [{"busy": full}, {"quiet": 1}, {"busy": full}, {"busy": full}]


def test_quiet_fleets_share_a_commit(turns):
    submit_together([caller_in(f"f{n}") for n in range(2 * committer.BATCH_REQUESTS)])

    assert [len(turn) for turn in turns] == [committer.BATCH_REQUESTS] * 2


def test_a_fleet_that_stays_locked_is_refused_in_the_end(turns, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0.5)

    refusal, answer = submit_together([caller_in("locked"), QUIET])

    assert "keeping this fleet locked" in refusal.detail
    assert answer is None


def test_long_lists_end_a_turn_sooner(turns):
    reports = parse_reports(json.dumps([{"id": "a"}] * (committer.BATCH_ACTIONS // 2)).encode())

    submit_together([BUSY] * 3 + [QUIET], reports)

    assert turns == [{"busy": 2}, {"quiet": 1, "busy": 1}]


def test_a_full_queue_refuses_its_own_fleet_and_no_other(turns, monkeypatch):
    monkeypatch.setattr(committer, "FLEET_QUEUE_SIZE", 2)

    answers = submit_together([BUSY, BUSY, BUSY, QUIET])

    assert [answer and answer.code for answer in answers] == [None, None, "overloaded", None]


def test_many_full_queues_leave_room_for_a_quiet_fleet(turns, monkeypatch):
    monkeypatch.setattr(committer, "QUEUE_SIZE", 12)
    floods = [caller_in(f"f{n}") for n in range(3)] * 10

    *flooded, quiet = submit_together([*floods, QUIET])

    assert flooded.count(None) == 12
    assert quiet is None


def test_a_database_that_hangs_is_a_no(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(Batch, "commit", lambda _: released.wait())

    answers = submit_together([BUSY, QUIET])
    released.set()

    assert [type(answer) for answer in answers] == [Unavailable, Unavailable]
