"""The plain OpenAI and Anthropic clients, sync and async. It imports neither."""

import copy
import dataclasses
import functools
import inspect
import logging
from collections.abc import Mapping
from typing import Any, TypeVar

from breaker_client._client import Breaker
from breaker_client._fields import MAX_TTL_SECONDS
from breaker_client.integrations import _jobs, _routes
from breaker_client.integrations._answers import Answer
from breaker_client.integrations._model_calls import MODEL_TTL_SECONDS, ModelCall, fields_of
from breaker_client.integrations._streams import OnEnd, read_response
from breaker_client.integrations._turns import offers_tools, turn_of_items

__all__ = ["guard"]

Client = TypeVar("Client")

JOB_TTL_SECONDS = 3_600

_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_THREAD_RUN, _CONTINUED_RUN, _BATCH = "threads.runs", "threads.runs.submit_tool_outputs", "batches"
_JOB_ROUTES = ("responses/", "threads/", "batches/")

log = logging.getLogger("breaker_client")


def guard(client: Client, breaker: Breaker) -> Client:
    """Make each request of `client` that can spend an action. Copies made from it are guarded too."""
    sdk: Any = client
    if not (hasattr(type(sdk), "request") and hasattr(type(sdk), "with_options")):
        raise TypeError(f"Expected an OpenAI or Anthropic client, not {type(sdk).__name__}.")
    # From the class, so that guarding twice does not count twice.
    request, copy_client = type(sdk).request.__get__(sdk), type(sdk).copy.__get__(sdk)

    def blocking(cast_to: Any, options: Any, **how: Any) -> Any:
        if (call := _Call.of(breaker, options)) is None:
            return _look_for_job(breaker, options, request(cast_to, options, **how))
        call.action.start()
        try:
            return call.answered(request(cast_to, call.prepare(), **how))
        except BaseException as error:
            call.failed(error)
            raise

    async def awaiting(cast_to: Any, options: Any, **how: Any) -> Any:
        if (call := _Call.of(breaker, options)) is None:
            return _look_for_job(breaker, options, await request(cast_to, options, **how))
        await call.action.astart()
        try:
            with call.action._interruptible():
                answer = await request(cast_to, call.prepare(), **how)
            return call.answered(answer)
        except BaseException as error:
            call.failed(error)
            raise

    is_async = inspect.iscoroutinefunction(request)
    sdk.request = awaiting if is_async else blocking
    sdk.copy = sdk.with_options = functools.wraps(copy_client)(
        lambda **changes: guard(copy_client(**changes), breaker)
    )
    if hasattr(type(sdk), "_websocket_query_params"):
        _guard_websockets(sdk, breaker, is_async=is_async)
    return client


class _Call:
    """One request that spends."""

    def __init__(self, breaker: Breaker, options: Any, name: str, body: Mapping[str, Any]) -> None:
        self._breaker, self._options, self._name = breaker, options, name
        self._starts_job = name in (_THREAD_RUN, _BATCH) or body.get("background") is True
        # OpenAI's completion streams carry usage only on request. The extra chunk is hidden from the caller.
        self._answer = Answer(
            hides_usage_chunk=_routes.route_of(options.url).endswith("completions")
            and bool(body.get("stream"))
            and "include_usage" not in (body.get("stream_options") or {})
        )
        self._ended = False
        answers = name == _routes.CHAT or self._starts_job
        job_ttl_seconds = MAX_TTL_SECONDS if name == _BATCH else JOB_TTL_SECONDS
        self.action = ModelCall(
            breaker,
            _model(body),
            body,
            next(filter(None, map(body.get, _OUTPUT_LIMITS)), None) if answers else 0,
            name=name,
            turn=_turn(body) if name == _routes.CHAT else None,
            service_tier=body.get("service_tier"),
            ttl_seconds=job_ttl_seconds if self._starts_job else MODEL_TTL_SECONDS,
        )

    @classmethod
    def of(cls, breaker: Breaker, options: Any) -> "_Call | None":
        if options.method.lower() != "post":
            return None
        parts = [part for part in (options.json_data, options.extra_json) if isinstance(part, Mapping)]
        body = {key: value for part in parts for key, value in part.items()}
        name = _routes.action_name(_routes.route_of(options.url), body)
        return None if name is None else cls(breaker, options, name, body)

    def prepare(self) -> Any:
        """The request's options, once it has its permit."""
        options = self._options
        if isinstance(body := options.json_data, Mapping):
            if self._answer.hides_usage_chunk:
                body = {
                    **body,
                    "stream_options": {**(body.get("stream_options") or {}), "include_usage": True},
                }
            if self._name == _routes.CHAT and (note := self.action.take_note()):
                body = _with_note(body, note)
            options.json_data = _jobs.with_permit(body, self.action) if self._starts_job else body
        if callable(parse := options.post_parser):
            # `parse` raises for an answer that was cut off, which has been paid for.
            def read_and_parse(message: object) -> object:
                self._answer.read(message)
                return parse(message)

            options.post_parser = read_and_parse
        return options

    def answered(self, result: Any) -> Any:
        _read(result, self._answer, self._end)
        return result

    def failed(self, error: BaseException) -> None:
        self.action.usage = self._answer.usage(self.action.estimate["model"])
        self.action.finish(error)

    def _end(self, error: BaseException | None) -> None:
        if self._ended:
            return
        self._ended = True
        answer, action = self._answer, self.action
        if self._starts_job and answer.job_id and not answer.job_ended:
            _jobs.keep_open(answer.job_id, action)
            return
        if self._name == _CONTINUED_RUN:  # The run's usage is booked once, under the permit that began it.
            _jobs.settle(self._breaker, answer)
            action.set_free()
        else:
            action.usage = answer.usage(action.estimate["model"])
            if action.usage is None and answer.streamed:
                action.estimate_usage(answer.output_characters, model=answer.model)
        action.error = answer.error
        if answer.aborted and not answer.error and not isinstance(error, Exception):
            action.outcome = "cancelled"
        action.finish(error if isinstance(error, Exception) else None)


def _read(result: Any, answer: Answer, on_end: OnEnd) -> None:
    response = getattr(result, "http_response", None) or getattr(result, "response", None)
    if response is not None and hasattr(response, "iter_bytes"):  # A stream, or a raw response.
        read_response(response, answer, on_end)
    else:
        answer.read(result)
        on_end(None)


def _look_for_job(breaker: Breaker, options: Any, result: Any) -> Any:
    """Fetching or cancelling a job needs no permit, and may show what the job has cost."""
    if _routes.route_of(options.url).startswith(_JOB_ROUTES):
        answer = Answer()
        _read(result, answer, lambda _error: _jobs.settle(breaker, answer))
    return result


def _guard_websockets(sdk: Any, breaker: Breaker, *, is_async: bool) -> None:
    """Ask before each connection. The SDK builds every WebSocket's address with this one method."""
    build_query = type(sdk)._websocket_query_params.__get__(sdk)
    if is_async:  # The method is a plain one, and must not keep the event loop waiting.
        breaker = copy.copy(breaker)
        breaker._patience = dataclasses.replace(breaker._patience, seconds=0, wait=False, hold_seconds=0)

    def ask_and_build_query(url: Any, extra_query: Mapping[str, Any]) -> Any:
        query = build_query(url, extra_query)
        breaker.action("connect", kind="model", target=query.get("model")).start().finish()
        log.warning("Breaker cannot see what a WebSocket session spends. Report it with breaker.action().")
        return query

    sdk._websocket_query_params = ask_and_build_query


def _model(body: Mapping[str, Any]) -> str | None:
    return model if isinstance(model := body.get("model"), str) else None


def _turn(body: Mapping[str, Any]) -> str | None:
    if not offers_tools(body):
        return None
    earlier = body.get("previous_response_id") or body.get("conversation")
    return turn_of_items(body.get("messages") or body.get("input"), earlier, own_loop=True)


def _with_note(body: Mapping[str, Any], note: str) -> Mapping[str, Any]:
    key = "messages" if "messages" in body else "input"
    messages = [{"role": "user", "content": body[key]}] if isinstance(body.get(key), str) else body.get(key)
    # A last message from the assistant is an answer for the model to continue.
    if not (isinstance(messages, list) and messages) or fields_of(messages[-1], "role") == ["assistant"]:
        return body
    return {**body, key: [*messages, {"role": "user", "content": note}]}
