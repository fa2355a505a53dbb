import asyncio
import contextlib
import gc
import importlib

import pytest

from breaker_client import Capped, RunStopped
from tests.client.helpers import forever, history, is_kill, run
from tests.client.scripted import COST, PRICES


@pytest.fixture(scope="module")
def sdk():
    return importlib.import_module("tests.client.scripted.openai_agents")


@pytest.fixture(params=["run", "streamed"])
def invoke(request, sdk):
    async def main(agent, breaker, **options):
        async with breaker.run("task"):
            if request.param == "run":
                return await sdk.Runner.run(sdk.guard(agent, breaker, **options), "Go.")
            result = sdk.Runner.run_streamed(sdk.guard(agent, breaker, **options), "Go.")
            async for _ in result.stream_events():
                pass
            return result

    return lambda *arguments, **options: run(main(*arguments, **options))


def fail():
    raise OSError("down")


def test_tools_handoffs_and_agents_as_tools_are_reported(server, connect, sdk, invoke):
    fleet = server.fleet("name: budget, signal: spend, per: fleet, limit: 5", prices=PRICES)
    breaker = connect(fleet)
    helper = sdk.agent("helper", [["find"], "Nothing."], [], find=list)
    refunds = sdk.agent("refunds", ["Done."], [])
    script = [["fail", "helper"], ["transfer_to_refunds"]]
    invoke(sdk.agent("Front desk", script, [], [helper], [refunds], fail=fail), breaker)

    assert set(history(fleet, breaker, "agent", "action", "target", "outcome")) == {
        *((agent, "chat", "scripted", "ok") for agent in ("bot", "helper", "refunds")),
        ("bot", "fail", None, "error"),
        ("bot", "helper", None, "ok"),
        ("helper", "find", None, "empty"),
        ("bot", "handoff", "refunds", "ok"),
    }
    assert set(history(fleet, breaker, "run")) == {("task",)}
    assert fleet.used("budget", "fleet") == 5 * COST


def test_one_name_and_the_agents_own_hooks(fleet, breaker, sdk, invoke):
    class Hooks(sdk.AgentHooks):
        async def on_end(self, context, agent, output):
            log.append(output)

    log = []
    refunds = sdk.agent("refunds", ["Done."], [])
    refunds.hooks = Hooks()
    agent = sdk.agent("triage", [["transfer_to_refunds"]], [], handoffs=[refunds])
    invoke(sdk.guard(agent, breaker), breaker, one_name=True)

    assert history(fleet, breaker, "agent") == [("bot",)] * 3
    assert log == ["Done."]


@pytest.mark.parametrize("stopped", ["agent:bot", "action:pay"])
def test_a_stop_ends_the_run_before_any_further_call(fleet, breaker, sdk, invoke, stopped):
    log, script = [], [["look"], ["pay", "pay"], ["look"], "Done."]
    with pytest.raises(RunStopped, match=stopped.replace(":", " ")):
        invoke(sdk.agent("bot", script, log, look=lambda: fleet.trip(stopped), pay=dict), breaker)

    assert log == (["model", "look"] if stopped == "agent:bot" else ["model", "look", "model"])


def test_a_stop_in_an_agent_used_as_a_tool_ends_the_whole_run(fleet, breaker, sdk, invoke):
    log = []
    helper = sdk.agent("helper", [["pay"], "Paid."], log, pay=dict)
    fleet.trip("action:pay")
    with pytest.raises(RunStopped):
        invoke(sdk.agent("bot", [["helper"], "Done."], log, [helper]), breaker)

    assert log == ["model", "model"]
    assert ("helper", "cancelled") in history(fleet, breaker, "action", "outcome")


def test_a_stopped_handoff_never_reaches_the_receiver(fleet, breaker, sdk, invoke):
    log = []
    fleet.trip("target:refunds")
    with pytest.raises(RunStopped):
        invoke(
            sdk.agent("bot", [["transfer_to_refunds"]], log, [], [sdk.agent("Refunds", ["Hi."], log)]),
            breaker,
        )

    assert log == ["model"]


def test_a_failed_model_call_is_reported(fleet, breaker, sdk, invoke):
    with pytest.raises(OSError, match="overloaded"):
        invoke(sdk.agent("bot", [OSError("overloaded")], []), breaker)

    [action] = history(fleet, breaker)
    assert (action["outcome"], action["error"]["preview"]) == ("error", "OSError: overloaded")


def test_a_failed_model_call_that_is_caught_inside_the_block_is_counted_before_it_ends(fleet, breaker, sdk):
    async def main():
        async with breaker.run():
            with contextlib.suppress(OSError):
                await sdk.Runner.run(agent, "Go.")
            await sdk.Runner.run(agent, "Go.")
            gc.collect()
            return history(fleet, breaker, "outcome")

    agent = sdk.guard(sdk.agent("bot", [OSError("overloaded"), "Done."], []), breaker)

    assert run(main()) == [("error",), ("ok",)]


def test_a_cap_reaches_the_caller_as_itself(server, connect, sdk, invoke):
    breaker = connect(
        server.fleet("name: no-pay, signal: actions, match: {action: pay}, limit: 0, effect: cap")
    )
    with pytest.raises(Capped, match="no-pay"):
        invoke(sdk.agent("bot", [["pay"]], [], pay=fail), breaker)


@pytest.mark.parametrize("subject", ["fleet", "action:slow"])
def test_a_kill_cancels_a_running_tool(fleet, breaker, operator, sdk, invoke, subject):
    def slow():
        return asyncio.gather(forever(), asyncio.to_thread(operator.kill, fleet, subject=subject))

    log = []
    with pytest.raises(RunStopped, check=is_kill):
        invoke(sdk.agent("bot", [["slow"], "Done."], log, slow=slow), breaker)

    assert log == ["model", "slow"]
    assert history(fleet, breaker, "action", "outcome") == [("chat", "ok"), ("slow", "cancelled")]


def test_a_guarded_agent_needs_a_run_block(breaker, sdk):
    with pytest.raises(sdk.AgentsException, match=r"breaker\.run"):
        run(sdk.Runner.run(sdk.guard(sdk.agent("bot", ["Hi."], []), breaker), "Go."))


# The SDK's scripted model cannot stream a shell call.
unstreamed = pytest.mark.parametrize("invoke", ["run"], indirect=True)


def shell_calls(*commands):
    return [{"type": "shell_call", "status": "completed", "action": {"commands": [one]}} for one in commands]


@unstreamed
def test_silent_shell_calls_differ_by_their_commands(server, connect, sdk, invoke):
    from agents import ShellTool

    fleet = server.fleet("name: loop, signal: repeats, limit: 3, per: run")
    shell = ShellTool(executor=lambda request: "")
    programs = ["make", "ls", "date", "whoami", "uptime", "sync"]
    invoke(sdk.calling(shell, *shell_calls(*programs)), connect(fleet))
    assert fleet.list("trips") == []

    with pytest.raises(RunStopped, match="loop"):
        invoke(sdk.calling(shell, *shell_calls(*["pwd"] * 8)), connect(fleet))


@unstreamed
def test_a_capped_shell_call_does_not_run_and_the_model_is_told(server, connect, sdk, invoke):
    from agents import ShellTool

    fleet = server.fleet("name: no-shell, signal: actions, match: {action: shell}, limit: 0, effect: cap")
    ran = []
    result = invoke(sdk.calling(ShellTool(executor=ran.append), *shell_calls("make")), connect(fleet))

    assert ran == [] and "no-shell" in str(result.to_input_list())


def test_a_patch_is_asked_for_with_its_file(server, connect, sdk, invoke):
    from agents import ApplyPatchTool

    class Editor:
        def delete_file(self, operation):
            return "Deleted."

    fleet = server.fleet("name: steps, signal: actions, limit: 99", tools="{apply_patch: {target: path}}")
    breaker = connect(fleet)
    call = {"type": "apply_patch_call", "operation": {"type": "delete_file", "path": "notes"}}
    invoke(sdk.calling(ApplyPatchTool(editor=Editor()), {**call, "status": "completed"}), breaker)

    assert ("apply_patch", "notes", "ok") in history(fleet, breaker, "action", "target", "outcome")


def test_a_tool_that_timed_out_is_an_error(fleet, breaker, sdk, invoke):
    agent = sdk.agent("bot", [["slow"], "Done."], [], slow=forever)
    agent.tools[0].timeout_seconds = 0.05
    invoke(agent, breaker)

    assert ("slow", "error") in history(fleet, breaker, "action", "outcome")
