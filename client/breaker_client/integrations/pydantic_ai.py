"""Pydantic AI: a capability that guards an agent's model calls and tool calls."""

from collections.abc import Mapping
from typing import Any

from pydantic_ai import ApprovalRequired, CallDeferred, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelResponse, ToolCallPart, ToolReturn
from pydantic_ai.models import ModelRequestContext

from breaker_client._client import Breaker
from breaker_client._errors import Capped
from breaker_client.integrations._common import model_call, refusal_text, tool_call, usage_of

__all__ = ["BreakerCapability"]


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
        max_tokens = (request_context.model_settings or {}).get("max_tokens")
        async with model_call(
            self._breaker, model, prompt, max_tokens, run=self._breaker.run_id or ctx.run_id
        ) as action:
            response: ModelResponse = await handler(request_context)
            if (usage := response.usage).input_tokens or usage.output_tokens:
                action.usage = usage_of(
                    response.model_name or model,
                    input=usage.input_tokens,
                    cached=usage.cache_read_tokens,
                    cache_write=usage.cache_write_tokens,
                    output=usage.output_tokens,
                )
            return response

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        action = tool_call(
            self._breaker, call.tool_name, args, self._handoffs, self._breaker.run_id or ctx.run_id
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


def _read_by_model(part: object) -> object:
    """A message part without its timestamp and ids."""
    return getattr(part, "content", None) or getattr(part, "args", None)
