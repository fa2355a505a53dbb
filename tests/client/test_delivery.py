from dataclasses import replace
from decimal import Decimal

import pytest

from breaker_client import Stopped
from tests.client.helpers import forever, history, in_background, is_kill, run
from tests.support import eventually


def test_through_an_outage(own_server, connect, monkeypatch):
    """One restart serves every case, since starting a server is the slow part."""
    fleet = own_server.fleet("name: budget, signal: spend, per: fleet, limit: 5")
    breaker, daring = connect(fleet), connect(fleet, "daring", fail_open=True, patience=0.1)
    fleet.trip("action:wire")
    with pytest.raises(Stopped):
        breaker.action("wire").start()

    trip, waiting = fleet.trip("agent:paused"), connect(fleet, "paused", wait=True, patience=0)
    with monkeypatch.context() as patch:  # With no patience, its first ask must not depend on being quick.
        patch.setattr("breaker_client._asking.SHORTEST_TRY_SECONDS", 60)
        paused = in_background(waiting.guard("resumed")(lambda: "ran"))
        eventually(lambda: waiting._connection.known_stop(frozenset({"agent:paused"})))

    with breaker.action("before", cost=1) as action:
        own_server.crash()
        action.cost = "0.25"
    with daring.action("during", cost="0.5"):
        pass
    with pytest.raises(Stopped, match="action wire"):  # An outage does not lift a stop that it knew of.
        daring.action("wire").start()
    assert not breaker.flush(0.1)

    async def across_the_restart():
        async with breaker.run():
            own_server.start()
            await breaker.action("after").astart()
            own_server.operator.reauthorize(trip).expect(200)
            assert paused.result(60) == "ran"  # The pause outlasted the outage.
            own_server.operator.kill(fleet)
            await forever()

    with pytest.raises(Stopped, check=is_kill):
        run(across_the_restart())
    assert fleet.used("budget", "fleet") == Decimal("0.75")
    assert {("before", "ok"), ("during", "ok")} <= set(history(fleet, breaker, "action", "outcome"))


def test_a_malformed_report_loses_only_its_bad_fields_and_spoils_no_other(fleet, breaker, caplog):
    actions = [breaker.action(name, cost="0.1").start() for name in ("one", "bad", "worse", "two")]
    actions[1].cost = float("nan")
    actions[2].cost, actions[2].tokens, actions[2].outcome, actions[2].error = "0.7", -1, "failed", "no"
    for action in actions:
        action.finish()
    with breaker.run(labels=dict.fromkeys("abcdefghijklmnopq", "too many")):
        breaker.anomaly("odd")

    *settled, anomaly = history(fleet, breaker, "outcome", "cost", "anomaly")
    assert [row[:2] for row in settled] == [("ok", "0.1"), ("ok", "0.1"), ("error", "0.7"), ("ok", "0.1")]
    assert (anomaly[2], breaker.dropped_reports) == ("odd", 0)
    assert "without cost" in caplog.text


def test_a_report_that_can_never_be_accepted_is_dropped_and_holds_up_no_ask(server, fleet, connect):
    pinned = server.admin.post("tokens", {"fleet": fleet.name, "agent": "bot"}).expect(201)
    breaker = connect(replace(fleet, token=pinned.token))
    breaker.for_agent("other").anomaly("odd")
    with breaker.action("work"):
        pass

    assert (history(fleet, breaker, "action", "outcome"), breaker.dropped_reports) == ([("work", "ok")], 1)
