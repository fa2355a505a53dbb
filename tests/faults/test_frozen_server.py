"""A process that stops inside a transaction on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import Server
from tests.support.faults import frozen_holding, frozen_in_a_transaction, open_writes
from tests.support.load import BUDGET, Traffic


@pytest.fixture(scope="module")
def survivor(tmp_path_factory, postgres):
    with Server(tmp_path_factory.mktemp("frozen"), BREAKER_DATABASE_URL=postgres.create_database()) as server:
        yield server


def test_only_what_a_frozen_process_had_locked_waits_and_a_kill_lands(survivor):
    locked = [survivor.fleet(BUDGET) for _ in range(12)]
    quiet, killed = survivor.fleet(BUDGET), survivor.fleet(BUDGET)
    tripping = survivor.fleet("name: none, signal: actions, limit: 0")

    with ThreadPoolExecutor(16) as pool, frozen_holding(survivor, locked):
        asks = [pool.submit(fleet.ask, cost=1) for fleet in locked]
        trip = pool.submit(tripping.ask)  # it needs the audit log
        kill = pool.submit(survivor.admin.kill, killed)
        for _ in range(10):
            quiet.act()
        survivor.request("GET", "/healthz").expect(200)
        assert open_writes(survivor)
        assert not any(waiting.done() for waiting in (*asks, trip, kill))

        assert kill.result()
        assert [ask.result().status for ask in asks] == [200] * 12
        assert trip.result().reason == "open"

    assert killed.ask().reason == "killed"
    assert len(tripping.list("trips")) == 1
    survivor.cli("audit", "verify")


def test_a_server_that_thaws_finds_its_transaction_ended_and_loses_nothing(survivor):
    fleet = survivor.fleet(BUDGET)

    with survivor.twin() as twin, Traffic(fleet.through(twin)) as traffic:
        traffic.wait_for(200)
        with frozen_in_a_transaction(twin):
            fleet.act(cost=0)
        traffic.wait_for(200)

    traffic.assert_books_match()
