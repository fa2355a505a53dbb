"""OpenAI's Responses."""

from collections.abc import Iterator
from typing import Any

from breaker.proxy import jsontext, sse
from breaker.proxy.formats.base import (
    Answer,
    Event,
    Format,
    Human,
    Json,
    Step,
    ToolCall,
    ToolResult,
    list_of,
    text_of,
)
from breaker.proxy.problems import Problem, UpstreamFailed

_UNFINISHED = ("queued", "in_progress")
_ENDINGS = ("response.completed", "response.incomplete", "response.cancelled")
_CALL_EVENTS = ("response.function_call", "response.custom_tool_call")


class ResponsesAnswer(Answer):
    markers = (b'"response":', b"_call", b'"error"')
    text_fields = rb"delta"

    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self.in_background = request.get("background") is True
        self._stored = request.get("store") is not False
        self._conversation = _conversation_of(request)

    def read_whole(self, body: Json) -> None:
        self._note(body.get("model"), body.get("usage"))
        self.id = body.get("id") if isinstance(body.get("id"), str) else None
        self.finished = body.get("status") not in _UNFINISHED
        output = body.get("output") or ()
        for item in output:
            self._read_item(item)
        for item in output:
            if str(item.get("type")).endswith("_call_output"):  # The provider ran this call itself.
                self._calls.pop(item.get("call_id"), None)
        self.beside_usage = {
            "service_tier": body.get("service_tier"),
            "web_searches": sum(map(_is_web_search, output)),
            "file_searches": sum(item.get("type") == "file_search_call" for item in output),
        }
        if body.get("error"):
            self._fail(body["error"])

    def read_part(self, event: Json) -> Event:
        kind = event.get("type") or ""
        if kind == "error" or event.get("error"):
            return self._fail(event.get("error") or event)
        if response := event.get("response"):
            self.read_whole(response)
            self.finished = kind in (*_ENDINGS, "response.failed")
            # Comments do not keep Codex waiting, and the SDKs take this only after the first event.
            self.ping = sse.event({"type": "keepalive"}, "keepalive")
            if kind == "response.failed":
                if any(map(_is_call, response.get("output") or ())):
                    raise UpstreamFailed("failed in the middle of its answer")
                return self._fail(response.get("error"))
            return Event.LAST if self.finished else Event.CALL if self._calls else Event.TEXT
        is_call = self._read_item(event.get("item") or {})
        return Event.CALL if is_call or kind.startswith(_CALL_EVENTS) else Event.TEXT

    def link_keys(self) -> list[str]:
        keys = (self.id if self._stored or self.in_background else None, self._conversation)
        return [key for key in keys if key]

    def _read_item(self, item: Json) -> bool:
        if is_call := _is_call(item):
            self._calls[item.get("call_id")] = _call_of(item)
        return is_call


class Responses(Format):
    answer = ResponsesAnswer

    def steps(self, body: Json) -> Iterator[Step]:
        for item in _items(body):
            kind, role = item.get("type") or "", item.get("role")
            if role == "user":
                yield Human(text_of(item.get("content")))
            elif _is_call(item):
                yield _call_of(item)
            elif kind.endswith("_output"):
                call = ToolCall(str(item.get("call_id") or item.get("id")), by_id_alone=True)
                output = item.get("output")
                content = [output] if isinstance(output, dict) else output
                yield ToolResult(call, content, item.get("status") == "failed")
            elif role == "assistant" or kind == "item_reference":
                yield None

    def continues(self, body: Json) -> str | None:
        earlier = body.get("previous_response_id") or _conversation_of(body)
        return str(earlier) if earlier else None

    def output_limit(self, body: Json) -> Any:
        return body.get("max_output_tokens")

    def pin(self, body: Json, text: str) -> None:
        body["instructions"] = "\n\n".join(filter(None, (body.get("instructions"), text)))

    def tell(self, body: Json, note: str) -> None:
        body["input"] = [*_items(body), {"role": "developer", "content": note}]

    def error_event(self, problem: Problem) -> bytes:
        """Codex reads the inner error and stops only on `invalid_prompt`. Others read the outer one."""
        ours = not problem.is_upstreams_fault
        error = {
            "code": "invalid_prompt" if ours else "server_error",
            "message": problem.message,
            "param": None,
        }
        inner = {**error, "type": "billing_error" if ours else problem.type}
        return sse.event({"type": "error", "sequence_number": 0, **error, "error": inner}, "error")


def without_calls(raw: bytes) -> bytes:
    """A response that is still being made, without its tool calls, which may be incomplete."""
    body = jsontext.loads(raw)
    return jsontext.dumps({**body, "output": [item for item in body["output"] if not _is_call(item)]})


def _items(body: Json) -> list[Json]:
    items = body.get("input") or []
    return [{"role": "user", "content": items}] if isinstance(items, str) else list_of(items)


def _conversation_of(body: Json) -> str | None:
    conversation = body.get("conversation")
    conversation = conversation.get("id") if isinstance(conversation, dict) else conversation
    return conversation if isinstance(conversation, str) else None


def _is_call(item: Json) -> bool:
    """Whether the agent is to run it. The provider's own tools have no `call_id`."""
    kind = str(item.get("type"))
    by_agent = kind.endswith("_call") and "call_id" in item and item.get("execution") != "server"
    return by_agent or kind in ("function_call", "custom_tool_call")


def _call_of(item: Json) -> ToolCall:
    field = next(
        (name for name in ("arguments", "input", "action", "actions", "operation") if name in item), ""
    )
    name = item.get("name") or item["type"].removesuffix("_call")
    return ToolCall(str(item.get("call_id")), name, item.get(field), field == "arguments", by_id_alone=True)


def _is_web_search(item: Json) -> bool:
    return (
        item.get("type") == "web_search_call" and (item.get("action") or {}).get("type", "search") == "search"
    )
