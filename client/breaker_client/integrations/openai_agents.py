"""The OpenAI Agents SDK. Hooks go on the agents, because a run's hooks do not reach agents used as tools."""

import time
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary, finalize

from agents import (
    Agent,
    AgentHooks,
    AgentsException,
    ComputerTool,
    FunctionTool,
    ModelResponse,
    RunContextWrapper,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
)
from agents.models import get_default_model

from breaker_client._action import Action
from breaker_client._client import Breaker
from breaker_client._errors import BreakerError, Capped, Denied
from breaker_client._run import current_run
from breaker_client.integrations._agents_tools import NativeTool, guard_call
from breaker_client.integrations._common import parsed, refusal_text
from breaker_client.integrations._model_calls import ModelCall, fields_of, hosted_searches, text_length
from breaker_client.integrations._turns import turn_of_items

__all__ = ["guard"]

Context = RunContextWrapper[Any]
SomeAgent = TypeVar("SomeAgent", bound=Agent[Any])

# What the SDK gives the model, and the hooks, in place of a tool's exception.
_TOOL_FAILED = "An error occurred while running the tool"


def guard(agent: SomeAgent, breaker: Breaker, *, one_name: bool = False) -> SomeAgent:
    """Guard `agent` in place, with every agent that it hands off to or uses as a tool.

    `agent` acts under the breaker's name and the others under their own, unless `one_name` is set.
    """
    own = agent.hooks.own if isinstance(agent.hooks, _Hooks) else agent.hooks
    agent.hooks = _Hooks(breaker, own, one_name)
    _add_guardrails(agent)
    return agent


class _CappedRun(Capped, AgentsException):
    """The SDK wraps any other exception from a hook in a `UserError`."""


class _DeniedRun(Denied, _CappedRun):
    """A denial that cannot be passed to the model, as of a hand-off."""


async def _ask_in_guardrail(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
    """A hook can only end the run. A guardrail can tell the model that a person has denied its call."""
    if isinstance(hooks := data.agent.hooks, _Hooks):
        try:
            await hooks.start_tool(data.context, data.context.tool_name)
        except Denied as denied:
            return ToolGuardrailFunctionOutput.reject_content(refusal_text(denied))
    return ToolGuardrailFunctionOutput.allow()


_GUARDRAIL: ToolInputGuardrail[Any] = ToolInputGuardrail(_ask_in_guardrail, name="breaker")


def _add_guardrails(agent: Agent[Any]) -> None:
    tools: list[Any] = [
        tool for tool in agent.tools if isinstance(tool, FunctionTool) and not tool.needs_approval
    ]
    # The guardrails of a tool that the SDK has approved can run twice, so `on_tool_start` asks for those.
    for tool in [*tools, *agent.mcp_servers]:
        # Last, so that no other guardrail can turn down a call that has its permit.
        others = [one for one in getattr(tool, "tool_input_guardrails", None) or () if one is not _GUARDRAIL]
        tool.tool_input_guardrails = [*others, _GUARDRAIL]


class _Hooks(AgentHooks[Any]):
    def __init__(self, breaker: Breaker, own: Any, one_name: bool) -> None:
        self.own = own or AgentHooks()
        self._breaker = breaker
        self._one_name = one_name
        # The run holds each action, so a call that fails without a closing hook leaves nothing behind here.
        self._open: WeakValueDictionary[tuple[int, int], Action] = WeakValueDictionary()
        self._tool_calls: WeakKeyDictionary[Context, Action] = WeakKeyDictionary()
        self._tool_began: WeakKeyDictionary[Action, float] = WeakKeyDictionary()
        self._computer_calls: WeakKeyDictionary[Context, list[Any]] = WeakKeyDictionary()

    async def on_start(self, context: Any, agent: Agent[Any]) -> None:
        _add_guardrails(agent)
        await self.own.on_start(context, agent)

    async def on_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        await self.own.on_end(context, agent, output)

    async def on_llm_start(
        self, context: Context, agent: Agent[Any], system_prompt: str | None, input_items: list[Any]
    ) -> None:
        action = ModelCall(
            self._breaker,
            _model_name(agent),
            [system_prompt, input_items],
            agent.model_settings.max_tokens,
            turn=turn_of_items(input_items),
            service_tier=_service_tier(agent),
        )
        self._open[id(context), id(agent)] = await _start(action)
        if note := action.take_note():
            input_items.append({"role": "user", "content": note})  # The list is this request's alone.
        # A failure that is caught inside the run block, to try again, shows only by its context going away.
        finalize(context, _abandon, action)
        await self.own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Context, agent: Agent[Any], response: ModelResponse) -> None:
        if isinstance(action := self._open.pop((id(context), id(agent)), None), ModelCall):
            if response.usage.input_tokens or response.usage.output_tokens:
                searches = hosted_searches(response.output)
                usage = response.raw_usage or response.usage
                action.set_usage(usage, service_tier=_service_tier(agent), **searches)
            else:
                action.estimate_usage(text_length(response.output))
            action.finish()
        self._computer_calls[context] = [
            fields_of(item, "action", "actions") for item in response.output if item.type == "computer_call"
        ]
        await self.own.on_llm_end(context, agent, response)

    async def start_tool(self, context: Context, name: str) -> Action:
        """Ask for a function call, once. Each has a context of its own."""
        if (action := self._tool_calls.get(context)) is None:
            action = self._breaker.action(name, args=parsed(getattr(context, "tool_arguments", None)))
            await _start(action)
            self._tool_calls[context] = action
        return action

    async def on_tool_start(self, context: Context, agent: Agent[Any], tool: Tool) -> None:
        if helper := getattr(tool, "_agent_instance", None):
            self._add_hooks(helper)
        if isinstance(tool, NativeTool):
            guard_call(context, tool, self._breaker)
        elif isinstance(tool, ComputerTool):
            calls = self._computer_calls.get(context)  # They run one at a time, in order.
            one, several = calls.pop(0) if calls else (None, None)
            action = self._breaker.action(tool.name, args=several or one)
            self._open[id(context), id(tool)] = await _start(action)
        else:
            self._tool_began[await self.start_tool(context, tool.name)] = time.monotonic()
        await self.own.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: Context, agent: Agent[Any], tool: Tool, result: object) -> None:
        if action := self._tool_calls.pop(context, None) or self._open.pop((id(context), id(tool)), None):
            seconds = time.monotonic() - self._tool_began.pop(action, time.monotonic())
            action.error = _failure(tool, result, seconds)
            action.result = None if action.error else result
            action.finish()
        await self.own.on_tool_end(context, agent, tool, result)

    async def on_handoff(self, context: Context, agent: Agent[Any], source: Agent[Any]) -> None:
        receiver = self._add_hooks(agent)._breaker.agent
        action = self._breaker.handoff(agent.name if self._one_name else receiver)
        await _start(action)
        action.finish()
        await self.own.on_handoff(context, agent=agent, source=source)

    def _add_hooks(self, agent: Agent[Any]) -> "_Hooks":
        if not isinstance(agent.hooks, _Hooks):
            breaker = self._breaker if self._one_name else self._breaker.for_agent(agent.name)
            agent.hooks = _Hooks(breaker, agent.hooks, self._one_name)
            _add_guardrails(agent)
        return agent.hooks


async def _start(action: Action) -> Action:
    if (run := current_run()) is None:
        raise AgentsException("Run a guarded agent inside `async with breaker.run():`.")
    try:
        await action.astart()
    except Capped as capped:
        ending = (_DeniedRun if isinstance(capped, Denied) else _CappedRun)(*capped.args)
        vars(ending).update(vars(capped))
        raise ending from None
    run._unfinished.add(action)
    return action


def _abandon(action: Action) -> None:
    action.finish((action._run and action._run.stopped) or BreakerError("The model call gave no answer."))


def _failure(tool: Tool, result: object, seconds: float) -> object:
    """The SDK turns a tool's exception or time-out into text for the model."""
    timeout = getattr(tool, "timeout_seconds", None)
    if timeout is not None and seconds >= timeout:
        return result or "The tool timed out."
    return result if isinstance(result, str) and result.startswith(_TOOL_FAILED) else None


def _service_tier(agent: Agent[Any]) -> object:
    """The tier that was asked for: the SDK does not keep the one in the answer."""
    extras = (agent.model_settings.extra_args, agent.model_settings.extra_body)
    return next(filter(None, (fields_of(extra, "service_tier")[0] for extra in extras)), None)


def _model_name(agent: Agent[Any]) -> str | None:
    name = getattr(agent.model, "model", agent.model or get_default_model())
    return name if isinstance(name, str) else None
