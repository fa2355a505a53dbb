import time

import pytest

from tests.support import concurrently
from tests.support.load import BUDGET, Traffic


@pytest.fixture(scope="module")
def second(postgres_server):
    with postgres_server.twin() as twin:
        yield twin


def test_two_servers_share_one_budget(postgres_server, second):
    fleet = postgres_server.fleet("name: budget, signal: spend, per: fleet, limit: 150")

    with Traffic(fleet, fleet.through(second), agents=16) as traffic:
        traffic.wait_for(423)

    assert len(traffic.permits) == 150
    assert len(fleet.list("trips")) == 1
    traffic.assert_books_match()


def test_two_servers_start_one_probe_and_share_its_slots(postgres_server, second):
    fleet = postgres_server.fleet()
    trip, servers = fleet.trip(), [postgres_server, second]
    admin = postgres_server.admin

    probes = concurrently(lambda server: admin.through(server).probe(trip, actions=3).status, servers * 4)
    asks = concurrently(lambda server: fleet.through(server).ask().status, servers * 16)

    assert sorted(probes) == [200] + [409] * 7
    assert sorted(asks) == [200] * 3 + [423] * 29


def test_one_id_sent_to_both_servers_counts_once(postgres_server, second):
    fleet = postgres_server.fleet("name: budget, signal: spend, limit: 100")

    receipts = concurrently(
        lambda server: fleet.through(server).report(id="same", cost=7), [postgres_server, second] * 8
    )

    assert sum(receipt.recorded for receipt in receipts) == 1
    assert fleet.used("budget") == 7


def test_a_kill_on_one_server_holds_on_the_other(postgres_server, second):
    fleet = postgres_server.fleet(BUDGET)

    with Traffic(fleet.through(second)) as traffic:
        traffic.wait_for(200)
        postgres_server.admin.kill(fleet)
        killed_at = time.monotonic()
        traffic.wait_for(423)

    assert traffic.statuses_since(killed_at) == {423}
    traffic.assert_books_match()


def test_fifty_racing_asks_on_two_servers_use_one_approval_once(postgres_server, second):
    fleet = postgres_server.fleet("name: wires, signal: actions, limit: 0, effect: hold")

    def race():
        servers = [postgres_server, second] * 25
        return concurrently(lambda server: fleet.through(server).ask(args={"to": "a"}), servers, threads=50)

    (hold,) = {reply.expect(429).hold for reply in race()}
    postgres_server.admin.approve(hold).expect(200)
    replies = race()

    assert sorted(reply.status for reply in replies) == [200] + [429] * 49
    assert sorted(one["state"] for one in fleet.list("holds")) == ["used", "waiting"]
