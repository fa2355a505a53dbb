"""The promises, through real servers with two workers."""

from collections import Counter
from decimal import Decimal

from tests.support import concurrently, eventually

BUDGET = "name: budget, signal: spend, per: fleet, limit: 1"
ERRORS = "name: errors, signal: errors, limit: 0"


def test_concurrent_agents_never_get_more_than_the_budget(any_server):
    fleet = any_server.fleet(BUDGET)

    replies = concurrently(lambda n: fleet.ask(f"agent-{n}", cost="0.30"), range(20), threads=20)

    assert Counter((reply.status, reply.headers["Retry-After"]) for reply in replies) == {
        (200, None): 3,
        (429, "1"): 17,
    }
    assert fleet.list("trips") == []


def test_a_flood_opens_one_trip_and_no_worker_allows_anything_after_it(any_server):
    fleet = any_server.fleet("name: flood, signal: actions, limit: 30, window: 1h")

    assert Counter(reply.status for reply in concurrently(lambda _: fleet.ask(), range(100))) == {
        200: 30,
        423: 70,
    }

    [trip] = fleet.list("trips")
    refusals = concurrently(lambda _: fleet.ask(), range(30))
    assert {(one.reason, one.trip, one.url) for one in refusals} == {
        ("open", trip["id"], f"{any_server.url}/trips/{trip['id']}/")
    }


def test_no_worker_allows_anything_once_a_kill_is_answered(any_server):
    fleet = any_server.fleet(BUDGET)
    for _ in range(3):
        assert {reply.status for reply in concurrently(lambda _: fleet.ask(), range(16))} == {200}
        kill = any_server.operator.kill(fleet)
        assert {reply.reason for reply in concurrently(lambda _: fleet.ask(), range(16))} == {"killed"}
        any_server.operator.release(kill).expect(200)


def test_three_of_fifty_waiting_agents_get_through_a_probe(any_server):
    fleet = any_server.fleet(ERRORS)
    any_server.operator.probe(fleet.trip(), actions=3).expect(200)

    replies = concurrently(lambda _: fleet.ask(), range(50), threads=50)

    assert Counter(reply.json.get("reason", "probe") for reply in replies) == {"probe": 3, "half_open": 47}


def test_a_probe_that_never_reports_fails_with_no_traffic(any_server):
    fleet = any_server.fleet(ERRORS)
    trip = fleet.trip()
    any_server.operator.probe(trip, actions=1).expect(200)
    fleet.ask(ttl=1).expect(200)

    eventually(lambda: any_server.operator.get(f"trips/{trip}").state == "superseded")

    assert any_server.operator.reauthorize(trip).expect(409).trip == fleet.ask().expect(423).trip


def test_what_is_sent_many_times_at_once_counts_once(any_server):
    fleet = any_server.fleet(BUDGET)

    permits = concurrently(lambda _: fleet.ask(id="x", cost="0.6").expect(200), range(16))
    receipts = concurrently(lambda _: fleet.settle(permits[0], cost="0.25"), range(16))

    assert (sum(receipt.recorded for receipt in receipts), fleet.used("budget", "fleet")) == (
        1,
        Decimal("0.25"),
    )


def test_a_budget_added_under_load_counts_everything_once(any_server):
    fleet = any_server.fleet("name: steps, signal: actions, limit: 9999")

    def work(number):
        if number == 60:
            fleet.set_policy("name: budget, signal: spend, limit: 9999")
        fleet.settle(fleet.ask(cost=3).expect(200), cost=1).expect(200)

    concurrently(work, range(200), threads=8)

    [meter] = fleet.list("meters")
    assert (meter["used"], meter["reserved"]) == ("200", "0")


def test_the_largest_quantities_and_odd_text_are_stored_exactly(any_server):
    fleet = any_server.fleet("name: budget, signal: spend, limit: 1000000000000, effect: warn")
    odd = {"run": "𝕣'\"\\%s" * 28, "labels": {"é" * 200: "😀" * 200}, "result": "a\x00\ud83d"}

    fleet.post(
        "reports", [{"agent": "bot", "action": "work", "cost": "999999999999.000000001", **odd}] * 100
    ).expect(200)

    assert fleet.used("budget") == Decimal("99999999999900.0000001")
    assert len(fleet.list("actions", subject=f"run:{odd['run']}")) == 100


def test_reports_are_recorded_while_stopped_and_strict_makes_that_a_423(server):
    fleet = server.fleet(BUDGET)
    report = {"agent": "bot", "action": "work", "cost": "0.6"}

    assert [fleet.post("reports?strict=1", report).status for _ in range(3)] == [200, 423, 423]

    receipt = fleet.post("reports", report).expect(200)
    assert (receipt.allowed, receipt.stops[0]["subject"]) == (False, "fleet")
    assert fleet.used("budget", "fleet") == Decimal("2.4")


def test_an_open_breaker_and_every_answered_report_outlive_a_crash(own_server):
    fleet = own_server.fleet(ERRORS, "name: budget, signal: spend, limit: 99")
    trip = fleet.report(outcome="error").stops[0]["trip"]
    concurrently(lambda _: fleet.report(cost="0.01").expect(200), range(100))

    own_server.restart()

    assert (fleet.ask().expect(423).trip, fleet.used("budget")) == (trip, 1)
