import asyncio
import contextlib
import pickle

import pytest

from breaker_client import Breaker, Capped, RunStopped, Stopped
from tests.client.helpers import forever, history, in_background, run
from tests.support import eventually


def work(breaker, name="work", **options):
    with breaker.action(name, **options) as action:
        return action


def test_a_stop_gets_past_except_exception_and_leaves_the_run_as_an_exception(fleet, breaker):
    trip = fleet.trip()
    with pytest.raises(RunStopped) as raised, breaker.run(), contextlib.suppress(Exception):
        work(breaker)

    stop = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(stop, Exception)
    assert (stop.reason, stop.subject, stop.trip) == ("open", "agent:bot", trip)
    assert trip in stop.url


def test_a_helpers_run_block_does_not_make_the_stop_catchable(fleet, breaker):
    fleet.trip()
    with pytest.raises(RunStopped), breaker.run(), contextlib.suppress(Exception), breaker.run():
        work(breaker)


def test_a_block_in_a_task_that_outlived_its_run_is_the_outermost(fleet, breaker):
    async def job():
        async with breaker.run("job"):
            await breaker.action("work").astart()

    async def main():
        with breaker.run():
            worker = asyncio.create_task(job())
        await worker

    fleet.trip()
    with pytest.raises(RunStopped):
        run(main())


def test_a_timeout_does_not_turn_a_stop_into_an_ordinary_exception(fleet, breaker):
    async def main():
        async with breaker.action("work", timeout=0):
            try:
                await forever()
            finally:
                work(breaker, "undo")

    fleet.trip("action:undo")
    with pytest.raises(Stopped):
        run(main())


def test_a_stop_inside_a_task_group_leaves_the_run_as_itself(fleet, breaker):
    async def main():
        async with breaker.run(), asyncio.TaskGroup() as group:
            group.create_task(breaker.action("work").astart())

    fleet.trip()
    with pytest.raises(RunStopped):
        run(main())


def test_after_one_tool_is_stopped_the_run_cannot_try_another(fleet, breaker):
    fleet.trip("action:wire")
    with breaker.run():
        for name in ("wire", "cheque"):
            with pytest.raises(Stopped, match="action wire"):
                work(breaker, name)

    assert work(breaker, "cheque").id


def test_each_report_arrives_before_the_next_ask(server, connect):
    breaker = connect(server.fleet("name: errors, signal: errors, per: run, limit: 0"))
    for _ in range(20):
        with breaker.run():
            breaker.guard("fail")(lambda: {"error": "no"})()
            with pytest.raises(Stopped):
                work(breaker)


def test_a_cap_is_an_ordinary_exception_and_the_run_goes_on(server, connect):
    breaker = connect(server.fleet("name: big, signal: spend, limit: 1, window: action, effect: cap"))
    with breaker.run():
        with pytest.raises(Capped) as raised:
            work(breaker, cost=2)
        assert work(breaker, cost=1).id

    assert isinstance(raised.value, Exception) and not isinstance(raised.value, Stopped)
    assert (raised.value.rule, raised.value.retry_after) == ("big", None)


def test_a_wait_longer_than_the_patience_is_not_made(server, connect):
    breaker = connect(server.fleet("name: rate, signal: actions, limit: 1, window: 1h, effect: cap"))
    work(breaker)
    with pytest.raises(Capped) as raised:
        work(breaker)

    assert raised.value.retry_after > 60


def test_a_short_cap_is_waited_out(server, connect):
    fleet = server.fleet("name: rate, signal: actions, limit: 1, window: 1s, effect: cap")
    breaker = connect(fleet)
    work(breaker)
    work(breaker)

    assert len(history(fleet, breaker)) == 2


@pytest.mark.parametrize("verb", ["probe", "reauthorize"])
@pytest.mark.parametrize(
    "ask", [work, lambda breaker: run(breaker.action("work").astart())], ids=["sync", "async"]
)
def test_wait_pauses_until_a_person_acts(fleet, connect, operator, verb, ask):
    breaker, trip = connect(fleet, wait=True), fleet.trip()
    paused = in_background(ask, breaker)
    eventually(lambda: breaker._connection.known_stop(frozenset({"agent:bot"})))
    assert not paused.done()
    getattr(operator, verb)(trip).expect(200)

    assert paused.result(60).probe == (verb == "probe")


def test_a_kill_ends_a_pause(fleet, connect, operator):
    breaker = connect(fleet, wait=True)
    fleet.trip()
    paused = in_background(work, breaker)
    eventually(lambda: breaker._connection.known_stop(frozenset({"agent:bot"})))
    operator.kill(fleet)

    assert paused.exception(60).reason == "killed"


def test_no_server_means_no(nowhere):
    breaker = Breaker("bot", url=nowhere, token="any", patience=0.1)
    with pytest.raises(Stopped) as blocking:
        work(breaker)
    with pytest.raises(Stopped) as awaiting:
        run(breaker.action("work").astart())

    assert blocking.value.reason == awaiting.value.reason == "unreachable"


def test_a_bad_token_or_address_stops_even_a_caller_who_fails_open(server, fleet):
    with pytest.raises(Stopped) as token:
        work(Breaker("bot", url=server.url, token="wrong", fail_open=True, patience=60))
    with pytest.raises(Stopped) as address:
        work(Breaker("bot", url=f"{server.url}/elsewhere", token=fleet.token, fail_open=True, patience=60))

    assert (token.value.reason, address.value.reason) == ("unauthorized", "unreachable")
