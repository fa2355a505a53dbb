import subprocess
import sys
from decimal import Decimal

import pytest

from breaker_client import Stopped, outbox
from tests.client.helpers import environment, forever, history, in_background, run
from tests.support import eventually


def test_through_an_outage(own_server, connect):
    """One restart serves every case, since starting a server is the slow part."""
    fleet = own_server.fleet("name: budget, signal: spend, per: fleet, limit: 5")
    breaker, daring = connect(fleet), connect(fleet, "daring", fail_open=True, patience=0.1)
    fleet.trip("action:wire")
    with pytest.raises(Stopped):
        breaker.action("wire").start()

    trip, waiting = fleet.trip("agent:paused"), connect(fleet, "paused", wait=True, patience=3)
    paused = in_background(waiting.guard("resumed")(lambda: "ran"))
    eventually(lambda: waiting.link.known_stop(frozenset({"agent:paused"})))

    with breaker.action("before", cost=1) as action:
        own_server.crash()
        action.cost = "0.25"
    with daring.action("during", cost="0.5"):
        pass
    with pytest.raises(Stopped, match="action:wire"):  # An outage does not lift a stop that it knew of.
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

    with pytest.raises(Stopped, match="killed"):
        run(across_the_restart())
    assert fleet.used("budget", "fleet") == Decimal("0.75")
    assert {("before", "ok"), ("during", "ok")} <= set(history(fleet, breaker, "action", "outcome"))


def test_a_malformed_report_still_settles_its_permit_and_spoils_no_other(fleet, breaker, caplog):
    actions = [breaker.action(name, cost="0.1").start() for name in ("one", "bad", "two")]
    actions[1].cost = float("nan")
    for action in actions:
        action.finish()
    with breaker.run(labels=dict.fromkeys("abcdefghijklmnopq", "too many")):
        breaker.anomaly("lost")
    breaker.anomaly("odd")

    assert history(fleet, breaker, "outcome")[:3] == [("ok",)] * 3
    assert history(fleet, breaker, "anomaly")[3:] == [("odd",)]
    assert breaker.dropped_reports == 1
    assert "cost" in caplog.text


def test_the_queue_is_bounded_and_says_when_it_drops(nowhere):
    script = f"""
from breaker_client import Breaker, link
link.EXIT_FLUSH_SECONDS = 0
breaker = Breaker("bot", url="{nowhere}", token="any")
for _ in range({outbox.MAX_REPORTS + 3}):
    breaker.anomaly("odd")
print(breaker.dropped_reports)
"""
    done = subprocess.run([sys.executable, "-c", script], text=True, capture_output=True, timeout=120)

    assert done.stdout == "3\n"
    assert "the queue is full" in done.stderr
    assert f"could not deliver {outbox.MAX_REPORTS} reports" in done.stderr


FORKS = """
import multiprocessing, os, sys
from breaker_client import Breaker

breaker = Breaker("bot", patience=60)

def work(name):
    with breaker.action(name):
        pass

work("parent")
if (child := os.fork()) == 0:
    work("forked")
    sys.exit()
os.waitpid(child, 0)
process = multiprocessing.get_context("fork").Process(target=work, args=["pooled"])
process.start()
process.join()
work("last")
"""


def test_reports_are_flushed_at_exit_in_the_parent_and_in_forked_children(fleet):
    subprocess.run([sys.executable, "-c", FORKS], env=environment(fleet), check=True, timeout=120)

    expected = [(name, "ok") for name in ("forked", "last", "parent", "pooled")]
    assert sorted(history(fleet, None, "action", "outcome")) == expected
