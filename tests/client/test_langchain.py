import asyncio
import importlib
import time

import pytest

from breaker_client import RunStopped, Stopped
from tests.client.helpers import forever, history, is_kill, run
from tests.client.scripted import COST, PRICES
from tests.support import eventually

TASK = {"messages": "Go."}
BUDGET = "name: budget, signal: spend, limit: 5"


@pytest.fixture(scope="module")
def lc():
    return importlib.import_module("tests.client.scripted.langchain")


@pytest.fixture(params=["sync", "async"])
def invoke(request):
    if request.param == "sync":
        return lambda graph, *arguments: graph.invoke(*arguments)
    return lambda graph, *arguments: run(graph.ainvoke(*arguments))


@pytest.fixture(params=["retries outside", "retries inside", "plain graph", "middleware and callback"])
def build(request, lc):
    """Builds a guarded agent in each set-up that could swallow a stop or count a call twice."""

    def make(breaker, script, log, **tools):
        ours, callback = lc.BreakerMiddleware(breaker), {"callbacks": [lc.BreakerCallback(breaker)]}
        if request.param == "plain graph":
            return lc.graph(script, log, **tools), callback
        middleware = [ours, *lc.retries()] if request.param == "retries inside" else [*lc.retries(), ours]
        return lc.agent(script, log, middleware, **tools), callback if "callback" in request.param else {}

    return make


def fail():
    raise OSError("down")


def test_calls_are_reported_once_with_usage_and_outcomes(server, connect, build, invoke):
    fleet = server.fleet(BUDGET, prices=PRICES)
    breaker = connect(fleet)
    tools = {"find": list, "book": lambda: {"error": "full"}, "fail": fail, "send": lambda: None}
    graph, config = build(breaker, [list(tools), "Done."], [], **tools)
    with breaker.run("task"):
        invoke(graph, TASK, config)

    actions = history(fleet, breaker, "action", "outcome", "run")
    expected = {"chat": "ok", "find": "empty", "book": "error", "fail": "error", "send": "ok"}
    assert set(actions) == {(*pair, "task") for pair in expected.items()}
    assert actions.count(("send", "ok", "task")) == 1
    assert fleet.used("budget") == 2 * COST


@pytest.mark.parametrize("stopped", ["agent:bot", "action:pay"])
def test_a_stop_ends_the_run_before_any_further_call(fleet, breaker, build, invoke, stopped):
    log, script = [], [["look"], ["pay", "pay"], ["look"], "Done."]
    graph, config = build(breaker, script, log, look=lambda: fleet.trip(stopped), pay=dict)
    with pytest.raises(RunStopped, match=stopped.replace(":", " ")), breaker.run():
        invoke(graph, TASK, config)

    assert log == (["model", "look"] if stopped == "agent:bot" else ["model", "look", "model"])


def test_a_stop_in_a_sub_agent_ends_the_whole_run(fleet, breaker, build, invoke):
    log = []
    helper, inner = build(breaker.for_agent("helper"), [["pay"], "Paid."], log, pay=dict)
    graph, config = build(breaker, [["delegate"], "Done."], log, delegate=lambda: helper.invoke(TASK, inner))
    fleet.trip("action:pay")
    with pytest.raises(RunStopped), breaker.run():
        invoke(graph, TASK, config)

    assert log == ["model", "delegate", "model"]


def test_the_callback_reaches_unguarded_sub_agents_and_summaries(fleet, breaker, lc, invoke):
    log = []
    helper = lc.agent(["Found."], log, [])
    middleware = [lc.summaries(log), lc.BreakerMiddleware(breaker)]
    agent = lc.agent([["delegate"], "Done."], log, middleware, delegate=lambda: bool(helper.invoke(TASK)))
    invoke(agent, TASK, {"callbacks": [lc.BreakerCallback(breaker)]})

    assert history(fleet, breaker, "action").count(("chat",)) == log.count("model") == 4


def test_a_stopped_thread_continues_without_repeating_finished_tools(fleet, breaker, operator, lc, invoke):
    log, config = [], {"configurable": {"thread_id": "thread-1"}}
    script = [["look"], ["pay"], "Done."]
    agent = lc.agent(script, log, [lc.BreakerMiddleware(breaker)], lc.InMemorySaver(), look=str, pay=str)
    trip = fleet.trip("action:pay")
    with pytest.raises(Stopped):
        invoke(agent, TASK, config)
    operator.reauthorize(trip).expect(200)

    assert invoke(agent, None, config)["messages"][-1].content == "Done."
    assert log == ["model", "look", "model", "pay", "model"]
    assert set(history(fleet, breaker, "run")) == {("thread-1",)}


def test_a_tool_in_flight_beside_a_stopped_one_finishes_and_is_not_repeated(
    fleet, breaker, operator, lc, invoke
):
    class PayAfterLookHasBegun(lc.BreakerMiddleware):
        def wrap_tool_call(self, request, handler):
            eventually(lambda: request.tool_call["name"] == "look" or "look" in log)
            return super().wrap_tool_call(request, handler)

        async def awrap_tool_call(self, request, handler):
            await asyncio.to_thread(eventually, lambda: request.tool_call["name"] == "look" or "look" in log)
            return await super().awrap_tool_call(request, handler)

    def look():
        eventually(lambda: task.stopped)
        time.sleep(0.2)  # Lets the stop travel as far as it can first.

    log, config = [], {"configurable": {"thread_id": "thread-1"}}
    middleware = [*lc.retries(), PayAfterLookHasBegun(breaker)]
    agent = lc.agent([["look", "pay"], "Done."], log, middleware, lc.InMemorySaver(), look=look, pay=str)
    trip = fleet.trip("action:pay")
    with pytest.raises(RunStopped), breaker.run() as task:
        invoke(agent, TASK, config)
    assert log == ["model", "look"]
    operator.reauthorize(trip).expect(200)
    invoke(agent, None, config)

    assert log == ["model", "look", "pay", "model"]


def test_the_model_is_told_of_a_cap_and_goes_on(server, connect, lc, invoke):
    breaker = connect(
        server.fleet("name: no-pay, signal: actions, match: {action: pay}, limit: 0, effect: cap")
    )
    log = []
    messages = invoke(lc.agent([["pay"], "Sorry."], log, [lc.BreakerMiddleware(breaker)], pay=dict), TASK)

    assert log == ["model", "model"]
    assert "no-pay" in messages["messages"][-2].content


def test_handoffs_and_interrupts_are_not_errors(fleet, breaker, lc, invoke):
    def hand_over():
        return lc.Command(goto="refunds", graph=lc.Command.PARENT)

    first = lc.agent(
        [["transfer_to_refunds"]], [], [lc.BreakerMiddleware(breaker)], transfer_to_refunds=hand_over
    )
    guard = lc.BreakerMiddleware(breaker.for_agent("refunds"), handoffs={"escalate": "manager"})
    refunds = lc.agent([["escalate"]], [], [guard], escalate=lambda: lc.interrupt("May I?"))
    invoke(lc.team(first, refunds=refunds), TASK)

    actions = history(fleet, breaker, "kind", "agent", "target", "outcome")
    assert [action[1:] for action in actions if action[0] == "handoff"] == [
        ("bot", "refunds", "ok"),
        ("refunds", "manager", "cancelled"),
    ]


@pytest.mark.parametrize("subject", ["fleet", "action:slow"])
def test_a_kill_cancels_a_running_tool(fleet, breaker, operator, build, subject):
    async def slow():
        await asyncio.gather(forever(), asyncio.to_thread(operator.kill, fleet, subject=subject))

    async def main():
        async with breaker.run():
            await graph.ainvoke(TASK, config)

    slow.awaited, log = True, []
    graph, config = build(breaker, [["slow"], "Done."], log, slow=slow)
    with pytest.raises(RunStopped, check=is_kill):
        run(main())

    assert log == ["model", "slow"]
    assert history(fleet, breaker, "action", "outcome") == [("chat", "ok"), ("slow", "cancelled")]
