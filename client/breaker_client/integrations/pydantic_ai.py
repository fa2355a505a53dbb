"""Pydantic AI: a capability that guards an agent's model calls and tool calls."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai import ApprovalRequired, CallDeferred, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ToolCallPart,
    ToolReturn,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext

from breaker_client._client import Breaker
from breaker_client._errors import Capped
from breaker_client.integrations._common import refusal_text, tool_call
from breaker_client.integrations._model_calls import ModelCall, text_length
from breaker_client.integrations._turns import Message, turn_of

__all__ = ["BreakerCapability"]

_ROLES = {"user-prompt": "user", "tool-return": "tool", "retry-prompt": "tool"}


class BreakerCapability(AbstractCapability[Any]):
    """For `Agent(capabilities=[...])`. `handoffs` maps tools that delegate to the agents they call."""

    def __init__(self, breaker: Breaker, *, handoffs: Mapping[str, str] | None = None) -> None:
        self._breaker = breaker
        self._handoffs = handoffs

    @classmethod
    def get_serialization_name(cls) -> None:
        """It holds a token, so it has no place in an agent's spec file."""

    async def wrap_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, handler: Any
    ) -> ModelResponse:
        model = request_context.model.model_name
        prompt = [_read_by_model(part) for message in request_context.messages for part in message.parts]
        settings = request_context.model_settings or {}
        async with ModelCall(
            self._breaker,
            model,
            prompt,
            settings.get("max_tokens"),
            run=self._breaker.run_id or ctx.run_id,
            turn=_turn(request_context.messages),
            service_tier=settings.get("service_tier"),
        ) as action:
            if note := action.take_note():
                request_context = replace(
                    request_context, messages=_with_note(request_context.messages, note)
                )
            response: ModelResponse = await handler(request_context)
            if response.usage.input_tokens or response.usage.output_tokens:
                tier = (response.provider_details or {}).get("service_tier")
                # `vars`, because it also has attributes that are not fields, such as `web_searches`.
                action.set_usage(vars(response.usage), model=response.model_name, service_tier=tier)
            else:
                output = [_read_by_model(part) for part in response.parts]
                action.estimate_usage(text_length(output), model=response.model_name)
            return response

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        action = tool_call(
            self._breaker,
            call.tool_name,
            args,
            self._handoffs,
            self._breaker.run_id or ctx.run_id,
            _turn(ctx.messages),
        )
        try:
            async with action:
                try:
                    result = await handler(args)
                except (ApprovalRequired, CallDeferred):
                    action.outcome = "cancelled"  # It will be asked for again, or run elsewhere.
                    raise
                action.result = result.return_value if isinstance(result, ToolReturn) else result
                return result
        except Capped as capped:
            if action.id is not None:  # The tool did run, and something inside it was capped.
                raise
            raise ToolFailed(refusal_text(capped)) from capped


def _turn(messages: Sequence[ModelMessage]) -> str | None:
    parts = (part for message in messages for part in message.parts)
    return turn_of(Message(_ROLES.get(part.part_kind), _read_by_model(part)) for part in parts)


def _with_note(messages: Sequence[ModelMessage], note: str) -> list[ModelMessage]:
    """A copy of the last request carries it, so that the run's history stays as it is."""
    *earlier, last = messages
    if not isinstance(last, ModelRequest):
        return list(messages)
    return [*earlier, replace(last, parts=[*last.parts, UserPromptPart(note)])]


def _read_by_model(part: object) -> object:
    """A message part without its timestamp and ids."""
    return getattr(part, "content", None) or getattr(part, "args", None)
