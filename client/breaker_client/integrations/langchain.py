"""LangChain and LangGraph: middleware for `create_agent`, and a callback for everything else."""

import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any
from uuid import UUID

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.outputs import LLMResult
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp, ParentCommand
from langgraph.types import Command

from breaker_client._action import Action
from breaker_client._client import Breaker
from breaker_client._errors import Capped, Stopped
from breaker_client.integrations._common import refusal_text, tool_call
from breaker_client.integrations._model_calls import ModelCall, hosted_searches, text_length
from breaker_client.integrations._turns import Message, offers_tools, turn_of

__all__ = ["BreakerCallback", "BreakerMiddleware"]

ToolAnswer = ToolMessage | Command[Any]

log = logging.getLogger("breaker_client")

_ROLES = {"human": "user", "tool": "tool", "function": "tool"}
# Their integrations keep the provider's own usage, which says more than LangChain's: a gateway's price, say.
_RAW_USAGE_PROVIDERS = ("openai", "anthropic", "openrouter", "deepseek")
_MODEL = "model"
# The call that the middleware has asked for, so that the callback does not ask for it again.
_asked: ContextVar[str | None] = ContextVar("breaker_langchain_asked", default=None)


class BreakerMiddleware(AgentMiddleware[Any, Any]):
    """Guards an agent's model calls, tool calls and hand-offs. List it last, so that it sees each retry.

    `handoffs` maps the names of tools that pass work on to the agents that receive it.
    """

    def __init__(self, breaker: Breaker, *, handoffs: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self._breaker = breaker
        self._handoffs = handoffs

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        with self._model_call(request) as action, _inside(action, _MODEL):
            response = handler(_prepared(request, action))
            _set_usage(action, response.result)
            return response

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        async with self._model_call(request) as action:
            with _inside(action, _MODEL):
                response = await handler(_prepared(request, action))
            _set_usage(action, response.result)
            return response

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolAnswer]
    ) -> ToolAnswer:
        action = self._tool_call(request)
        try:
            with _letting_parallel_tools_finish(request), action, _inside(action, request.tool_call["id"]):
                return _set_result(action, handler(request))
        except Capped as capped:
            return _tell_model(action, request, capped)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolAnswer]]
    ) -> ToolAnswer:
        action = self._tool_call(request)
        try:
            with _letting_parallel_tools_finish(request):
                async with action:
                    with _inside(action, request.tool_call["id"]):
                        return _set_result(action, await handler(request))
        except Capped as capped:
            return _tell_model(action, request, capped)

    def _model_call(self, request: ModelRequest[Any]) -> ModelCall:
        prompt = _prompt([request.system_message, *request.messages])
        max_tokens = request.model_settings.get("max_tokens") or getattr(request.model, "max_tokens", None)
        return ModelCall(
            self._breaker,
            _model_name(request),
            prompt,
            max_tokens,
            run=self._run(),
            turn=_turn(request.messages),
            service_tier=request.model_settings.get("service_tier")
            or getattr(request.model, "service_tier", None),
        )

    def _tool_call(self, request: ToolCallRequest) -> Action:
        call = request.tool_call
        turn = _turn(request.state.get("messages") or ()) if isinstance(request.state, dict) else None
        return tool_call(self._breaker, call["name"], call["args"], self._handoffs, self._run(), turn)

    def _run(self) -> str | None:
        return _thread_as_run(self._breaker, get_config().get("configurable"))


class BreakerCallback(BaseCallbackHandler):
    """Guards every model and tool call under a `config`: plain graphs, chains, sub-agents and summaries."""

    raise_error = True

    def __init__(self, breaker: Breaker, *, handoffs: Mapping[str, str] | None = None) -> None:
        self._breaker = breaker
        self._handoffs = handoffs
        self._open: dict[UUID, tuple[Action, UUID | None]] = {}

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], **call: Any
    ) -> None:
        turn = (
            _turn(messages[0], own_loop=True) if offers_tools(call.get("invocation_params") or {}) else None
        )
        self._start_model([_prompt(conversation) for conversation in messages], call, turn)

    def on_llm_start(self, serialized: dict[str, Any], prompts: list[str], **call: Any) -> None:
        self._start_model(prompts, call)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if run_id in self._open and isinstance(action := self._open[run_id][0], ModelCall):
            choices = [choice for choices in response.generations for choice in choices]
            if messages := [choice.message for choice in choices if hasattr(choice, "message")]:
                _set_usage(action, messages)
            else:
                action.set_usage((response.llm_output or {}).get("token_usage"))
            self._finish(run_id)

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **call: Any) -> None:
        if _asked.get() is None or _asked.get() != call.get("tool_call_id"):
            run = _thread_as_run(self._breaker, call.get("metadata"))
            args = call.get("inputs") or input_str
            self._start(tool_call(self._breaker, serialized["name"], args, self._handoffs, run), call)

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        if run_id in self._open:
            action = self._open[run_id][0]
            _set_result(action, output)
            if self._breaker._tell_model and isinstance(output, ToolMessage):
                _append_note(action, output)
            self._finish(run_id)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._finish(run_id, error)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._finish(run_id, error)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        """A call that is cancelled gets no callback of its own."""
        for child, (_action, parent) in list(self._open.items()):
            if parent == run_id:
                self._finish(child, error)

    def _start_model(self, prompt: object, call: Mapping[str, Any], turn: str | None = None) -> None:
        if _asked.get() != _MODEL:
            metadata = call.get("metadata") or {}
            action = ModelCall(
                self._breaker,
                metadata.get("ls_model_name"),
                prompt,
                metadata.get("ls_max_tokens"),
                run=_thread_as_run(self._breaker, metadata),
                turn=turn,
                service_tier=(call.get("invocation_params") or {}).get("service_tier"),
            )
            self._start(action, call)

    def _start(self, action: Action, call: Mapping[str, Any]) -> None:
        self._open[call["run_id"]] = action.start(), call.get("parent_run_id")

    def _finish(self, run_id: UUID, error: BaseException | None = None) -> None:
        if opened := self._open.pop(run_id, None):
            _set_control_flow_outcome(opened[0], error)
            opened[0].finish(error)


class _StoppedTool(Stopped, GraphBubbleUp):
    """LangGraph's retries and error handlers pass this on, and the step's other tools may finish."""


@contextmanager
def _letting_parallel_tools_finish(request: ToolCallRequest) -> Iterator[None]:
    """A plain stop would cut off parallel tools, which would then run again when the thread is resumed."""
    try:
        yield
    except Stopped as stop:
        messages = request.state.get("messages") if isinstance(request.state, dict) else None
        parallel = messages and len(getattr(messages[-1], "tool_calls", ())) > 1
        if parallel and stop.reason != "killed" and "thread_id" in get_config().get("configurable", {}):
            raise _StoppedTool(*stop.args) from stop
        raise


@contextmanager
def _inside(action: Action, call: str | None) -> Iterator[None]:
    token = _asked.set(call)
    try:
        yield
    except GraphBubbleUp as signal:
        _set_control_flow_outcome(action, signal)
        raise
    finally:
        _asked.reset(token)


def _set_control_flow_outcome(action: Action, error: BaseException | None) -> None:
    """LangGraph hands off and interrupts by raising. Neither is a failure."""
    if isinstance(error, GraphBubbleUp):
        action.outcome = "ok" if isinstance(error, ParentCommand) else "cancelled"


def _set_result(action: Action, answer: ToolAnswer) -> ToolAnswer:
    if isinstance(answer, ToolMessage) and answer.status == "error":
        action.error = answer.content or "The tool failed."
    elif isinstance(answer, ToolMessage):
        action.result = None if answer.content == "null" else answer.content
    elif not isinstance(answer, Command):
        action.result = answer
    return answer


def _tell_model(action: Action, request: ToolCallRequest, capped: Capped) -> ToolMessage:
    if action.id is not None:  # The tool did run, and something inside it was capped.
        raise capped
    call = request.tool_call
    return ToolMessage(refusal_text(capped), tool_call_id=call["id"], name=call["name"], status="error")


def _thread_as_run(breaker: Breaker, settings: Mapping[str, Any] | None) -> str | None:
    """Outside a `run` block, a checkpointed thread is the run."""
    thread = (settings or {}).get("thread_id")
    return breaker.run_id or (None if thread is None else str(thread))


def _model_name(request: ModelRequest[Any]) -> str | None:
    names = (getattr(request.model, attribute, None) for attribute in ("model_name", "model", "model_id"))
    return next((name for name in names if isinstance(name, str)), None)


def _prompt(messages: Sequence[BaseMessage | None]) -> list[object]:
    """What the model reads, without the ids that differ between two tries of one call."""
    return [(message.content, getattr(message, "tool_calls", None)) for message in messages if message]


def _turn(messages: Sequence[object], *, own_loop: bool = False) -> str | None:
    """A summary takes the place of earlier messages as a human one, though no person sent it."""
    said = (
        Message(_ROLES.get(message.type), message.content, message.name)
        for message in messages
        if isinstance(message, BaseMessage) and message.additional_kwargs.get("lc_source") != "summarization"
    )
    return turn_of(said, own_loop=own_loop)


def _prepared(request: ModelRequest[Any], action: ModelCall) -> ModelRequest[Any]:
    # With a `base_url`, ChatOpenAI does not ask for a stream's usage unless it is told to.
    if isinstance(request.model, BaseChatModel) and getattr(request.model, "stream_usage", False) is None:
        request = request.override(model=request.model.model_copy(update={"stream_usage": True}))
    if note := action.take_note():
        request = request.override(messages=[*request.messages, HumanMessage(note)])
    return request


def _append_note(action: Action, message: ToolMessage) -> None:
    """A callback cannot change a request, so the note goes at the end of a tool's result."""
    if note := action._conversation.notes.pop(action._settings.agent, None):
        content = message.content
        message.content = (
            f"{content}\n\n{note}" if isinstance(content, str) else [*content, {"type": "text", "text": note}]
        )


def _set_usage(action: ModelCall, messages: Sequence[object]) -> None:
    answers = [message for message in messages if isinstance(message, AIMessage)]
    if not answers:
        return
    counts: Mapping[str, Any] = answers[0].usage_metadata or {}
    metadata = answers[0].response_metadata
    model = metadata.get("model_name")
    if counts.get("total_cost") == 0:  # How LangChain marks an answer from its own cache.
        action.set_free()
    elif counts:
        raw = metadata.get("token_usage") or metadata.get("usage")
        usage = raw if raw and metadata.get("model_provider") in _RAW_USAGE_PROVIDERS else counts
        searches = hosted_searches(answers[0].content)
        action.set_usage(usage, model=model, service_tier=metadata.get("service_tier"), **searches)
    else:
        _warn_of_missing_usage(action.estimate["model"])
        action.estimate_usage(text_length(_prompt(answers)), model=model)


@lru_cache(maxsize=100)
def _warn_of_missing_usage(model: str) -> None:
    log.warning("%s sent no usage, so its cost is estimated. If it streams, set stream_usage=True.", model)
