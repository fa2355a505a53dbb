import asyncio
import contextlib
import queue
import threading
from decimal import Decimal

import pytest

from breaker_client import Breaker, RunStopped, Stopped
from tests.client.helpers import forever, history, is_kill, run
from tests.support import eventually


@pytest.mark.parametrize("subject", ["fleet", "agent:bot", "run:task", "labels.customer:Acme"])
def test_a_kill_cancels_a_run_that_is_not_asking(fleet, breaker, operator, subject):
    async def main():
        async with breaker.run("task", labels={"Customer": "Acme"}):
            await asyncio.gather(forever(), asyncio.to_thread(operator.kill, fleet, subject=subject))

    with pytest.raises(RunStopped) as raised:
        run(main())

    assert (raised.value.reason, raised.value.subject) == ("killed", subject)


@pytest.mark.parametrize("subject", ["action:pay", "target:Stripe"])
def test_a_kill_cancels_an_action_in_flight_and_its_estimate_stays_charged(
    server, connect, operator, subject
):
    fleet = server.fleet("name: budget, signal: spend, limit: 5")
    breaker = connect(fleet)

    async def main():
        async with breaker.action("Pay", target="Stripe", cost="0.25"):
            await asyncio.gather(forever(), asyncio.to_thread(operator.kill, fleet, subject=subject))

    with pytest.raises(Stopped, match=subject):
        run(main())

    assert history(fleet, breaker, "outcome") == [("cancelled",)]
    assert fleet.used("budget") == Decimal("0.25")


def test_a_kill_matches_names_as_the_server_spells_them(fleet, breaker, operator):
    async def main(subject, **naming):
        async with breaker.run(**naming):
            await asyncio.gather(forever(), asyncio.to_thread(operator.kill, fleet, subject=subject))

    with pytest.raises(RunStopped):
        run(main("run:caf\u00e9", run_id="cafe\u0301"))
    with pytest.raises(RunStopped):
        run(main("labels.trial:true", labels={"trial": True}))


def test_a_kill_of_an_action_in_flight_is_a_kill_of_its_run(fleet, breaker, operator):
    killed = threading.Event()
    with breaker.run(on_kill=lambda stop: killed.set()) as task, breaker.action("pay", target="stripe"):
        operator.kill(fleet, subject="target:stripe")
        assert killed.wait(60)

    assert task.stopped.subject == "target:stripe"


def test_a_kill_ends_an_async_generator_but_not_its_consumers_work(fleet, breaker, operator):
    @breaker.guard
    async def tokens():
        yield "first"
        await forever()

    async def main():
        async for _ in tokens():
            await asyncio.to_thread(operator.kill, fleet)
            await asyncio.to_thread(eventually, lambda: breaker._connection.watcher.kills)
            consumed.append(True)

    consumed = []
    with pytest.raises(Stopped, check=is_kill):
        run(main())

    assert consumed
    assert history(fleet, breaker, "outcome") == [("cancelled",)]


def test_a_kill_ends_an_action_that_ignored_its_timeout(fleet, breaker, operator):
    async def main():
        async with breaker.action("work", timeout=0):
            with contextlib.suppress(asyncio.CancelledError):
                await forever()
            await asyncio.gather(forever(), asyncio.to_thread(operator.kill, fleet))

    with pytest.raises(Stopped, check=is_kill):
        run(main())


def test_revoking_the_token_ends_work_that_no_kill_could_reach_any_more(server, fleet):
    token = server.admin.post("tokens", {"fleet": fleet.name}).expect(201)
    breaker = Breaker("bot", url=server.url, token=token.token, patience=60)

    async def main():
        async with breaker.run(), breaker.action("work"):
            revoke = asyncio.to_thread(server.admin.request, "DELETE", f"tokens/{token.id}")
            await asyncio.gather(forever(), revoke)

    with pytest.raises(RunStopped) as raised:
        run(main())

    assert raised.value.reason == "unauthorized"


def test_async_callbacks_finish_before_the_stop_can_end_their_loop(fleet, breaker, operator, monkeypatch):
    async def clean_up(stop):
        await cancelled.wait()
        await asyncio.sleep(0.05)
        cleaned.append(stop.reason)

    async def main():
        breaker.on_kill(clean_up)
        async with breaker.run(on_kill=lambda stop: clean_up(stop)):  # noqa: PLW0108
            try:
                await asyncio.gather(forever(), asyncio.to_thread(operator.kill, fleet))
            finally:
                cancelled.set()

    monkeypatch.setattr("breaker_client._cleanup.GRACE_SECONDS", 60)
    cancelled, cleaned = asyncio.Event(), []
    with pytest.raises(RunStopped):
        run(main())

    assert cleaned == ["killed"] * 2


def test_a_kill_reaches_only_its_subject_over_one_long_poll(fleet, breaker, operator):
    async def agent(number):
        async with breaker.for_agent(f"agent-{number % 2}").run():
            await forever()

    async def main():
        before = set(threading.enumerate())
        tasks = [asyncio.create_task(agent(number)) for number in range(50)]
        await asyncio.to_thread(operator.kill, fleet, subject="agent:agent-0")
        await asyncio.wait(tasks[::2])
        assert all(isinstance(task.exception(), RunStopped) and not task.cancelling() for task in tasks[::2])
        assert not any(task.done() for task in tasks[1::2])
        assert [thread.name for thread in set(threading.enumerate()) - before].count("breaker-kills") == 1

        # The poll has already told of this kill, and must still reach a run that starts under it.
        with pytest.raises(RunStopped):
            await agent(0)

    run(main())


def test_a_cancellation_from_elsewhere_stays_a_cancellation(fleet, breaker):
    async def main():
        async with asyncio.timeout(None) as limit, breaker.run(), breaker.action("work"):
            limit.reschedule(0)
            await forever()

    with pytest.raises(TimeoutError):
        asyncio.run(main())
    assert history(fleet, breaker, "outcome") == [("cancelled",)]


def test_on_kill_runs_for_each_kill_and_a_release_lets_work_start_at_once(fleet, breaker, operator):
    heard = queue.SimpleQueue()
    breaker.on_kill(lambda stop: 1 / 0)
    breaker.on_kill(heard.put)

    @breaker.on_kill
    async def clean_up(stop):
        heard.put(stop)

    async def work():
        async with breaker.run(), breaker.action("work"):
            await asyncio.sleep(0.05)

    for _ in range(2):
        kill = operator.kill(fleet)
        assert [heard.get(timeout=60).reason for _ in range(2)] == ["killed"] * 2
        operator.release(kill).expect(200)
        run(work())
        eventually(lambda: not breaker._connection.watcher.kills)

    assert heard.empty()


def test_blocking_code_hears_of_a_kill_by_callback_or_by_checking(fleet, breaker, operator):
    killed = threading.Event()
    with breaker.run(on_kill=lambda stop: killed.set()) as task:
        task.check()
        operator.kill(fleet, subject=f"run:{task.id}")
        assert killed.wait(60)
        with pytest.raises(Stopped):
            task.check()
