import os
import signal
import time

import pytest

from breaker.cli.webserver import has_cores_for_deciders
from tests.support import eventually
from tests.support.load import BUDGET, UNREACHABLE, Traffic
from tests.support.processes import is_running


@pytest.mark.parametrize("workers", [1, 2])
def test_sigkill_among_commits_loses_and_doubles_nothing(any_installation, workers):
    any_installation.workers = workers
    with any_installation as server, Traffic(server.fleet(BUDGET)) as traffic:
        for _ in range(2):
            traffic.wait_for(200, times=100)
            server.restart()
        traffic.wait_for(200)
        traffic.finish()

        assert UNREACHABLE in traffic.seen
        traffic.assert_books_match()


def test_a_stop_that_was_answered_survives_sigkill(any_installation):
    with any_installation as server:
        tripped, killed = server.fleet(BUDGET), server.fleet(BUDGET)
        with Traffic(tripped, killed) as traffic:
            traffic.wait_for(200)
            tripped.trip()
            server.admin.kill(killed)
            stopped_at = time.monotonic()
            server.restart()
            traffic.wait_for(423)

        assert traffic.statuses_since(stopped_at) == {423}
        assert (tripped.ask().reason, killed.ask().reason) == ("open", "killed")


def test_sigkill_loses_no_hold_or_decision(any_installation):
    with any_installation as server:
        fleet, admin = server.fleet("name: wires, signal: actions, limit: 0, effect: hold"), server.admin
        holds = {name: fleet.ask(args=name).hold for name in ("waiting", "used", "approved", "denied")}
        admin.approve(holds["used"]).expect(200)
        fleet.ask(args="used").expect(200)
        admin.approve(holds["approved"]).expect(200)
        admin.deny(holds["denied"]).expect(200)

        server.restart()

        assert {
            one["state"]: one["id"] for one in fleet.list("holds") if one["args"] == one["state"]
        } == holds
        assert fleet.ask(args="waiting").hold == holds["waiting"]
        assert fleet.ask(args="used").expect(429).hold != holds["used"]
        assert [fleet.ask(args="approved").status for _ in range(2)] == [200, 429]
        assert fleet.ask(args="denied").reason == "denied"


@pytest.mark.parametrize("victim", [0, -1], ids=["worker", "decider"])
def test_a_killed_worker_is_replaced_together_with_its_decider(own_server, victim):
    with Traffic(own_server.fleet(BUDGET)) as traffic:
        traffic.wait_for(200)
        processes = own_server.process.descendants()
        assert len(processes) == 1 + has_cores_for_deciders(1)
        os.kill(processes[victim], signal.SIGKILL)
        eventually(lambda: not any(map(is_running, processes)))
        traffic.wait_for(200, times=100)

    traffic.assert_books_match()
