import asyncio
import json
import threading
from types import SimpleNamespace

import pytest

from breaker.engine.errors import Unavailable
from breaker.engine.parsing import parse_ask, parse_reports
from breaker.gate import committer, database
from breaker.gate.committer import Batch, Committer

ASK = parse_ask(b'{"agent": "bot", "action": "work"}')
BUSY, QUIET = SimpleNamespace(fleet_id=1), SimpleNamespace(fleet_id=2)


@pytest.fixture
def turns(monkeypatch):
    """Each batch's fleet and size, in place of its commit."""
    taken = []

    def commit(batch):
        taken.append((batch.entries[0].caller, len(batch.entries)))
        return [None] * len(batch.entries)

    monkeypatch.setattr(Batch, "commit", commit)
    return taken


def submit_together(callers, command=ASK):
    async def submit():
        gate = Committer()
        return await asyncio.gather(
            *(gate.submit(caller, command) for caller in callers), return_exceptions=True
        )

    return asyncio.run(submit())


def test_waiting_requests_share_commits_and_fleets_take_turns(turns):
    full = committer.BATCH_REQUESTS

    submit_together([BUSY] * 3 * full + [QUIET])

    assert turns == [(BUSY, full), (QUIET, 1), (BUSY, full), (BUSY, full)]


def test_long_lists_end_a_turn_sooner(turns):
    reports = parse_reports(json.dumps([{"id": "a"}] * (committer.BATCH_ACTIONS // 2)).encode())

    submit_together([BUSY] * 3 + [QUIET], reports)

    assert turns == [(BUSY, 2), (QUIET, 1), (BUSY, 1)]


def test_a_full_queue_refuses_its_own_fleet_and_no_other(turns, monkeypatch):
    monkeypatch.setattr(committer, "FLEET_QUEUE_SIZE", 2)

    answers = submit_together([BUSY, BUSY, BUSY, QUIET])

    assert [answer and answer.code for answer in answers] == [None, None, "overloaded", None]


def test_a_database_that_hangs_is_a_no(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(Batch, "commit", lambda _: released.wait())

    answers = submit_together([BUSY, QUIET])
    released.set()

    assert [type(answer) for answer in answers] == [Unavailable, Unavailable]
