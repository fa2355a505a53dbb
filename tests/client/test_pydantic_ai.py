import asyncio
import importlib

import pytest

from breaker_client import RunStopped, Stopped
from tests.client.helpers import forever, history, is_kill, run
from tests.client.scripted import COST, PRICES


@pytest.fixture(scope="module")
def build():
    return importlib.import_module("tests.client.scripted.pydantic_ai").agent


def invoke(agent, breaker):
    async def main():
        async with breaker.run():
            return await agent.run("Go.")

    return run(main())


def fail():
    raise OSError("down")


def test_calls_are_reported_in_one_run_with_usage_and_outcomes(server, connect, build):
    fleet = server.fleet("name: budget, signal: spend, limit: 5", prices=PRICES)
    breaker = connect(fleet)
    tools = {"find": list, "book": lambda: {"error": "full"}, "fail": fail, "delegate": lambda: "Done."}
    run(build(breaker, [list(tools), "Done."], [], **tools).run("Go."))

    expected = {"chat": "ok", "find": "empty", "book": "error", "fail": "error", "handoff": "ok"}
    assert dict(history(fleet, breaker, "action", "outcome")) == expected
    assert len({action["run"] for action in history(fleet)}) == 1
    assert fleet.used("budget") == 2 * COST


def test_a_streamed_run_is_reported_and_can_be_stopped(fleet, breaker, build):
    async def main():
        async with breaker.run(), build(breaker, ["Hello."], log).run_stream("Go.") as result:
            return await result.get_output()

    log = []
    assert run(main()) == "Hello."
    fleet.trip()
    with pytest.raises(RunStopped):
        run(main())

    assert (log, history(fleet, breaker, "action", "outcome")) == (["model"], [("chat", "ok")])


@pytest.mark.parametrize("stopped", ["agent:bot", "action:pay"])
def test_a_stop_ends_the_run_before_any_further_call(fleet, breaker, build, stopped):
    log, script = [], [["look"], ["pay", "pay"], ["look"], "Done."]
    with pytest.raises(RunStopped, match=stopped.replace(":", " ")):
        invoke(build(breaker, script, log, look=lambda: fleet.trip(stopped), pay=dict), breaker)

    assert log == (["model", "look"] if stopped == "agent:bot" else ["model", "look", "model"])


def test_a_stop_in_a_sub_agent_ends_the_whole_run_even_without_a_run_block(fleet, breaker, build):
    log = []
    helper = build(breaker.for_agent("helper"), [["pay"], "Paid."], log, pay=dict)
    fleet.trip("action:pay")
    with pytest.raises(Stopped):
        run(build(breaker, [["delegate"], "Done."], log, delegate=lambda: helper.run("Go.")).run("Go."))

    assert log == ["model", "delegate", "model"]
    assert len(set(history(fleet, breaker, "run"))) == 1


def test_the_model_is_told_of_a_cap_and_goes_on(server, connect, build):
    breaker = connect(
        server.fleet("name: no-pay, signal: actions, match: {action: pay}, limit: 0, effect: cap")
    )
    log = []
    result = invoke(build(breaker, [["pay"], "Sorry."], log, forgiving=False, pay=dict), breaker)

    assert log == ["model", "model"]
    assert b"no-pay" in result.all_messages_json()


def test_a_kill_cancels_a_running_tool(fleet, breaker, operator, build):
    def slow():
        return asyncio.gather(forever(), asyncio.to_thread(operator.kill, fleet))

    log = []
    with pytest.raises(RunStopped, check=is_kill):
        invoke(build(breaker, [["slow"], "Done."], log, slow=slow), breaker)

    assert log == ["model", "slow"]
    assert history(fleet, breaker, "action", "outcome") == [("chat", "ok"), ("slow", "cancelled")]
