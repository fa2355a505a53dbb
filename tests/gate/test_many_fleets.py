"""Fleets that share a commit, and the caches that hold them."""

import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from breaker.api.metrics import fleets as metrics
from breaker.engine.answers import Permit
from breaker.engine.commands import Actor
from breaker.engine.errors import Unauthorized, Unavailable
from breaker.engine.parsing import parse_ask
from breaker.engine.state.rows import Rows
from breaker.gate.batch import Batch
from breaker.gate.entries import Entry
from breaker.store import kills
from breaker.store.ledger import policy_cache, row_cache
from breaker.store.models import Fleet, SubjectRow
from tests.support.stored import StoredFleet

BUDGET = "name: budget, signal: spend, limit: 1000"


@pytest.fixture
def make_fleets(db):
    return lambda count: [StoredFleet(BUDGET, name=f"f{number}") for number in range(count)]


def batch_of(fleets):
    """An ask from each, under the same id and names, that costs its place in the list."""
    entries = {}
    for cost, fleet in enumerate(fleets, 1):
        body = json.dumps({"id": "same", "agent": "bot", "action": "work", "cost": cost})
        entries[fleet.name] = [Entry(fleet.row.id, 0, parse_ask(body.encode()))]
    return Batch(entries)


def queries_of(work):
    with CaptureQueriesContext(connection) as queries:
        work()
    return len(queries)


def test_fleets_that_share_a_commit_keep_their_own_state(make_fleets, monkeypatch):
    fleets = make_fleets(3)
    for fleet in fleets:
        fleet.report(cost=fleet.name[1:])
    kills.engage(Actor("ana"), "f1")
    monkeypatch.setattr(row_cache, "cached", row_cache.RowCache())

    answers = batch_of(fleets).commit()

    assert [isinstance(answers[fleet.name][0], Permit) for fleet in fleets] == [True, False, True]
    assert [fleet.meter("budget") for fleet in fleets] == [(0, 1), (1, 0), (2, 3)]


def test_a_damaged_or_deleted_fleet_fails_no_other_in_its_commit(make_fleets, monkeypatch):
    fleets = make_fleets(3)
    fleets[0].report()
    batch = batch_of(fleets)
    SubjectRow.objects.update(data="damaged")
    Fleet.objects.filter(name="f1").delete()
    monkeypatch.setattr(row_cache, "cached", row_cache.RowCache())

    answers = batch.commit()

    assert [type(answers[fleet.name][0]) for fleet in fleets] == [Unavailable, Unauthorized, Permit]
    assert fleets[2].meter("budget") == (0, 3)


def test_a_commit_takes_the_same_queries_for_any_number_of_fleets(make_fleets):
    fleets = make_fleets(32)
    few, many = batch_of(fleets[:2]), batch_of(fleets[2:])
    policy_cache.clear()

    assert queries_of(few.commit) >= queries_of(many.commit)


def test_hundreds_of_fleets_keep_their_policies_and_share_the_queries_of_metrics(make_fleets):
    make_fleets(300)
    fleets = list(Fleet.objects.all())
    policy_cache.clear()

    assert queries_of(lambda: [list(collect(fleets)) for collect in metrics.COLLECTORS]) < 15
    assert queries_of(lambda: [policy_cache.policy_of(fleet) for fleet in fleets]) == 0


def test_a_full_row_cache_gives_up_old_rows_rather_than_a_whole_fleet(monkeypatch):
    monkeypatch.setattr(row_cache, "CACHED_ROWS", 101)
    cache, rows = row_cache.RowCache(), Rows()
    rows.actions.update(dict.fromkeys(map(str, range(110))))

    cache.keep(1, 7, rows)

    kept = list(cache.take(1, 7).actions)
    assert 95 <= len(kept) <= 100
    assert kept[-1] == "109"
