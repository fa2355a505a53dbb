"""Anthropic's Messages."""

from collections.abc import Iterator
from typing import Any

from breaker.proxy import sse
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
from breaker.proxy.problems import Problem


class MessagesAnswer(Answer):
    markers = (b'"message_', b'"content_block_start"', b'"input_json_delta"', b'"error"')
    text_fields = rb"text|thinking|partial_json"
    output_field = "output_tokens"
    ping = sse.event({"type": "ping"}, "ping")

    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._sent_text = False

    def read_whole(self, body: Json) -> None:
        self._note(body.get("model"), body.get("usage"))
        for index, block in enumerate(body.get("content") or ()):
            if block.get("type") == "tool_use":
                self._calls["whole", index] = _call_of(block)
        if body.get("error"):
            self._fail(body["error"])

    def read_part(self, event: Json) -> Event:
        match event.get("type"):
            case "message_start":
                self.read_whole(event["message"])
            case "content_block_start" if event["content_block"].get("type") == "tool_use":
                self._calls[event["index"]] = _call_of(event["content_block"])
            case "content_block_start" if event["content_block"].get("type") == "text":
                self._sent_text |= not self._calls
            case "content_block_delta" if event["index"] in self._calls:
                self._pieces.setdefault(event["index"], []).append(
                    text_of(event["delta"].get("partial_json"))
                )
            case "message_delta":
                self._note(None, event.get("usage"))
                return Event.CLOSING
            case "message_stop":
                self.finished = True
                return Event.LAST
            case "error":
                return self._fail(event.get("error"))
        return Event.CALL if self._calls else Event.TEXT

    def before_refusal(self, problem: Problem) -> bytes:
        """Unless an error follows a complete text block, Claude Code makes the call again, and pays again."""
        index = next(iter(self._calls), None)
        if self._sent_text or not isinstance(index, int):
            return b""
        events: dict[str, Json] = {
            "content_block_start": {"content_block": {"type": "text", "text": ""}},
            "content_block_delta": {"delta": {"type": "text_delta", "text": problem.message}},
            "content_block_stop": {},
        }
        return b"".join(
            sse.event({"type": name, "index": index, **rest}, name) for name, rest in events.items()
        )


class Messages(Format):
    answer = MessagesAnswer

    def steps(self, body: Json) -> Iterator[Step]:
        calls: dict[str, ToolCall] = {}
        for message in list_of(body["messages"]):
            role, blocks = message["role"], _blocks(message["content"])
            if role == "assistant":
                yield None
                for call in (_call_of(block) for block in blocks if block["type"] == "tool_use"):
                    calls[call.id] = call
                    yield call
            elif role == "user":
                results = [block for block in blocks if block["type"] == "tool_result"]
                for block in results:
                    call = calls.get(call_id := str(block["tool_use_id"])) or ToolCall(call_id)
                    yield ToolResult(call, block.get("content"), block.get("is_error") is True)
                if not results:
                    yield Human(text_of(blocks))

    def output_limit(self, body: Json) -> Any:
        return body.get("max_tokens")

    def pin(self, body: Json, text: str) -> None:
        body["system"] = [*_blocks(body.get("system")), {"type": "text", "text": text}]

    def tell(self, body: Json, note: str) -> None:
        if not body["messages"] or (last := body["messages"][-1])["role"] == "assistant":
            return
        blocks = _blocks(last["content"])
        # Automatic caching would end at the note, which the next request does not have.
        if blocks and (automatic := body.pop("cache_control", None)):
            blocks[-1].setdefault("cache_control", automatic)
        last["content"] = [*blocks, {"type": "text", "text": note}]

    def error(self, problem: Problem) -> Json:
        return {"type": "error", "error": {"type": problem.type, "message": problem.message}}

    def error_event(self, problem: Problem) -> bytes:
        return b"event: error\n" + super().error_event(problem)


def _blocks(content: object) -> list[Json]:
    if not content:
        return []
    return [{"type": "text", "text": content}] if isinstance(content, str) else list_of(content)


def _call_of(block: Json) -> ToolCall:
    return ToolCall(str(block.get("id") or ""), block["name"], block.get("input"))
