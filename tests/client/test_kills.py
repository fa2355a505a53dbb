import asyncio
import queue
import threading
from decimal import Decimal

import pytest

from breaker_client import RunStopped, Stopped
from tests.client.helpers import forever, history, run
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
        eventually(lambda: not breaker.link.watcher.kills)

    assert heard.empty()


def test_blocking_code_hears_of_a_kill_by_callback_or_by_checking(fleet, breaker, operator):
    killed = threading.Event()
    with breaker.run(on_kill=lambda stop: killed.set()) as task:
        task.check()
        operator.kill(fleet, subject=f"run:{task.id}")
        assert killed.wait(60)
        with pytest.raises(Stopped):
            task.check()
