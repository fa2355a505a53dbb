"""The OpenAI Agents SDK. Hooks go on the agents, because a run's hooks do not reach agents used as tools."""

from typing import Any, TypeVar
from weakref import WeakValueDictionary, finalize

from agents import Agent, AgentHooks, AgentsException, ModelResponse, RunContextWrapper, Tool
from agents.models import get_default_model

from breaker_client._action import Action
from breaker_client._client import Breaker
from breaker_client._errors import BreakerError, Capped
from breaker_client._run import current_run
from breaker_client.integrations._common import model_call, parsed, usage_of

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
    return agent


class _CappedRun(Capped, AgentsException):
    """The SDK wraps any other exception from a hook in a `UserError`."""


class _Hooks(AgentHooks[Any]):
    def __init__(self, breaker: Breaker, own: Any, one_name: bool) -> None:
        self.own = own or AgentHooks()
        self._breaker = breaker
        self._one_name = one_name
        # The run holds each action, so a call that fails without a closing hook leaves nothing behind here.
        self._open: WeakValueDictionary[tuple[int, int], Action] = WeakValueDictionary()

    async def on_start(self, context: Any, agent: Agent[Any]) -> None:
        await self.own.on_start(context, agent)

    async def on_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        await self.own.on_end(context, agent, output)

    async def on_llm_start(
        self, context: Context, agent: Agent[Any], system_prompt: str | None, input_items: list[Any]
    ) -> None:
        prompt, max_tokens = [system_prompt, input_items], agent.model_settings.max_tokens
        action = model_call(self._breaker, _model_name(agent), prompt, max_tokens)
        await self._start(context, agent, action)
        # A failure that is caught inside the run block, to try again, shows only by its context going away.
        finalize(context, _abandon, action)
        await self.own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Context, agent: Agent[Any], response: ModelResponse) -> None:
        if action := self._open.pop((id(context), id(agent)), None):
            if (usage := response.usage).input_tokens or usage.output_tokens:
                action.usage = usage_of(
                    _model_name(agent),
                    input=usage.input_tokens,
                    cached=usage.input_tokens_details.cached_tokens,
                    output=usage.output_tokens,
                )
            action.finish()
        await self.own.on_llm_end(context, agent, response)

    async def on_tool_start(self, context: Context, agent: Agent[Any], tool: Tool) -> None:
        if helper := getattr(tool, "_agent_instance", None):
            self._add_hooks(helper)
        args = parsed(getattr(context, "tool_arguments", None))
        await self._start(context, tool, self._breaker.action(tool.name, args=args))
        await self.own.on_tool_start(context, agent, tool)

    async def on_tool_end(self, context: Context, agent: Agent[Any], tool: Tool, result: object) -> None:
        if action := self._open.pop((id(context), id(tool)), None):
            if isinstance(result, str) and result.startswith(_TOOL_FAILED):
                action.error = result
            else:
                action.result = result
            action.finish()
        await self.own.on_tool_end(context, agent, tool, result)

    async def on_handoff(self, context: Context, agent: Agent[Any], source: Agent[Any]) -> None:
        receiver = self._add_hooks(agent)._breaker.agent
        action = self._breaker.handoff(agent.name if self._one_name else receiver)
        await self._start(context, agent, action)
        action.finish()
        await self.own.on_handoff(context, agent=agent, source=source)

    def _add_hooks(self, agent: Agent[Any]) -> "_Hooks":
        if not isinstance(agent.hooks, _Hooks):
            breaker = self._breaker if self._one_name else self._breaker.for_agent(agent.name)
            agent.hooks = _Hooks(breaker, agent.hooks, self._one_name)
        return agent.hooks

    async def _start(self, context: Context, subject: object, action: Action) -> None:
        if (run := current_run()) is None:
            raise AgentsException("Run a guarded agent inside `async with breaker.run():`.")
        try:
            self._open[id(context), id(subject)] = await action.astart()
        except Capped as capped:
            ending = _CappedRun(*capped.args)
            ending.retry_after = capped.retry_after
            raise ending from None
        run._unfinished.add(action)


def _abandon(action: Action) -> None:
    action.finish((action._run and action._run.stopped) or BreakerError("The model call gave no answer."))


def _model_name(agent: Agent[Any]) -> str | None:
    name = getattr(agent.model, "model", agent.model or get_default_model())
    return name if isinstance(name, str) else None
