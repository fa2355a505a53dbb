"""The plain OpenAI and Anthropic clients, sync and async. It imports neither."""

import functools
import inspect
from collections.abc import Mapping
from typing import Any, TypeVar

from breaker_client._action import Action
from breaker_client._client import Breaker
from breaker_client.integrations._common import model_call
from breaker_client.integrations._streams import Meter, meter_response

__all__ = ["guard"]

Client = TypeVar("Client")

_CHAT_ROUTES = ("/completions", "/responses", "/messages")
_FREE_ROUTES = ("/count_tokens", "/input_tokens", "/moderations")
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


def guard(client: Client, breaker: Breaker) -> Client:
    """Make each request of `client` that names a model an action. Copies made from it are guarded too."""
    sdk: Any = client
    if not (hasattr(type(sdk), "request") and hasattr(type(sdk), "with_options")):
        raise TypeError(f"Expected an OpenAI or Anthropic client, not {type(sdk).__name__}.")
    # From the class, so that guarding twice does not count twice.
    request, copy = type(sdk).request.__get__(sdk), type(sdk).copy.__get__(sdk)

    def blocking(cast_to: Any, options: Any, **how: Any) -> Any:
        if (call := _Call.of(breaker, options)) is None:
            return request(cast_to, options, **how)
        call.action.start()
        try:
            return call.answered(request(cast_to, options, **how))
        except BaseException as error:
            call.failed(error)
            raise

    async def awaiting(cast_to: Any, options: Any, **how: Any) -> Any:
        if (call := _Call.of(breaker, options)) is None:
            return await request(cast_to, options, **how)
        await call.action.astart()
        try:
            with call.action._interruptible():
                answer = await request(cast_to, options, **how)
            return call.answered(answer)
        except BaseException as error:
            call.failed(error)
            raise

    sdk.request = awaiting if inspect.iscoroutinefunction(request) else blocking
    sdk.copy = sdk.with_options = functools.wraps(copy)(lambda **changes: guard(copy(**changes), breaker))
    return client


class _Call:
    def __init__(self, action: Action, meter: Meter) -> None:
        self.action = action
        self._meter = meter

    @classmethod
    def of(cls, breaker: Breaker, options: Any) -> "_Call | None":
        route, body = options.url.partition("?")[0], options.json_data
        if options.method.lower() != "post" or not isinstance(body, Mapping) or route.endswith(_FREE_ROUTES):
            return None
        chat = route.endswith(_CHAT_ROUTES)
        if not chat and "model" not in body:
            return None
        model = body.get("model")
        max_tokens = next(filter(None, map(body.get, _OUTPUT_LIMITS)), None) if chat else 0
        name = "chat" if chat else route.strip("/").removeprefix("v1/").replace("/", ".")
        action = model_call(breaker, model, body, max_tokens, name=name)
        # OpenAI's completion streams carry usage only on request. The extra chunk is hidden from the caller.
        wanted = body.get("stream_options") or {}
        hidden = route.endswith("/completions") and bool(body.get("stream")) and "include_usage" not in wanted
        if hidden:
            options.json_data = {**body, "stream_options": {**wanted, "include_usage": True}}
        return cls(action, Meter(action, hide_usage_chunk=hidden))

    def answered(self, answer: Any) -> Any:
        response = getattr(answer, "http_response", None) or getattr(answer, "response", None)
        if response is not None and hasattr(response, "iter_bytes"):  # A stream, or a raw response.
            meter_response(response, self._meter)
        else:
            usage: Any = getattr(answer, "usage", None)
            counts = usage.model_dump(warnings=False) if hasattr(usage, "model_dump") else usage
            self._meter.read_message({"model": getattr(answer, "model", None), "usage": counts})
            self._meter.finish()
        return answer

    def failed(self, error: BaseException) -> None:
        if isinstance(getattr(error, "status_code", None), int):
            self.action.cost, self.action.tokens = 0, 0  # Providers do not bill a request that they refuse.
        self.action.finish(error)
