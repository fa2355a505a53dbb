"""OpenAI's Chat Completions, as Azure and many compatible servers also speak it."""

from collections.abc import Iterator
from typing import Any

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


class ChatAnswer(Answer):
    markers = (b"_call", b'_tokens"', b'_reason":"', b'_reason": "', b'"error"', b"[DONE]")
    text_fields = rb"content|reasoning_content|reasoning|refusal|arguments"

    def __init__(self, request: Json) -> None:
        super().__init__(request)
        self._hide_usage = not _wants_usage(request)
        self._choices_left = request["n"] if isinstance(request.get("n"), int) else 1
        self._latest: dict[object, object] = {}  # the key of the call that each index now stands for

    def read_whole(self, body: Json) -> None:
        self._read_envelope(body)
        for choice in body.get("choices") or ():
            for call in _calls_in(choice.get("message") or {}):
                self._calls[len(self._calls)] = call
        if body.get("error"):
            self._fail(body["error"])

    def read_event(self, data: bytes) -> Event:
        if data != b"[DONE]":
            return super().read_event(data)
        self.finished = True
        return Event.LAST

    def read_part(self, event: Json) -> Event:
        self._read_envelope(event)
        if event.get("error"):
            return self._fail(event["error"])
        choices, kind = event.get("choices"), Event.TEXT
        if not choices:
            return Event.HIDDEN if self._hide_usage and event.get("usage") else kind
        for choice in choices:
            delta = choice.get("delta") or {}
            for piece in _entries(delta):
                self._add_piece((choice.get("index"), piece.get("index")), piece)
                kind = Event.CALL
            self._choices_left -= bool(choice.get("finish_reason"))
        self.finished = self._choices_left <= 0
        return Event.CLOSING if self.finished else kind

    def _read_envelope(self, body: Json) -> None:
        self._note(body.get("model"), body.get("usage"))
        if tier := body.get("service_tier"):
            self.beside_usage["service_tier"] = tier

    def _add_piece(self, index: object, entry: Json) -> None:
        """Some servers give every call the same index, or none, and only a new id tells them apart."""
        piece = _call_of(entry)
        known = self._calls.get(key := self._latest.get(index))
        if known is None or (piece.name and piece.id and known.id and piece.id != known.id):
            key = self._latest[index] = len(self._calls)
            self._calls[key] = piece
        elif piece.name != known.name:
            self._calls[key] = known._replace(id=known.id or piece.id, name=known.name + piece.name)
        if piece.arguments:
            self._pieces.setdefault(key, []).append(text_of(piece.arguments))

    def calls(self) -> list[ToolCall]:
        """A custom tool's input stays free text."""
        pairs = zip(super().calls(), self._calls.values(), strict=True)
        return [call._replace(encoded=first.encoded) for call, first in pairs]


class Chat(Format):
    answer = ChatAnswer

    def steps(self, body: Json) -> Iterator[Step]:
        calls: dict[str, ToolCall] = {}
        messages = list_of(body["messages"])
        person = next((message.get("name") for message in messages if message["role"] == "user"), None)
        for message in messages:
            role = message["role"]
            if role == "user" and message.get("name") != person:
                yield None  # Teams of agents pass each other's answers on under their own names.
            elif role == "user":
                yield Human(text_of(message.get("content")))
            elif role == "assistant":
                yield None
                for call in _calls_in(message):
                    calls[call.id] = call
                    yield call
            elif role in ("tool", "function"):
                call_id = str(message.get("tool_call_id") or "")
                yield ToolResult(calls.get(call_id) or ToolCall(call_id), message.get("content"))

    def output_limit(self, body: Json) -> Any:
        return body.get("max_completion_tokens") or body.get("max_tokens")

    def ask_for_usage(self, body: Json) -> bool:
        if not body.get("stream") or _wants_usage(body):
            return False
        body["stream_options"] = {**(body.get("stream_options") or {}), "include_usage": True}
        return True

    def pin(self, body: Json, text: str) -> None:
        """Into the first message, since many models' templates take only one system message."""
        messages = body["messages"]
        if not messages or messages[0]["role"] not in ("system", "developer"):
            messages.insert(0, {"role": "system", "content": text})
        else:
            _append(messages[0], text)

    def tell(self, body: Json, note: str) -> None:
        messages = body["messages"]
        if messages and messages[-1]["role"] == "user":  # Some servers refuse two user messages in a row.
            _append(messages[-1], note)
        elif messages and messages[-1]["role"] != "assistant":
            messages.append({"role": "user", "content": note})


def _append(message: Json, text: str) -> None:
    content = message.get("content") or ""
    is_parts = isinstance(content, list)
    message["content"] = [*content, {"type": "text", "text": text}] if is_parts else f"{content}\n\n{text}"


def _wants_usage(request: Json) -> bool:
    options = request.get("stream_options")
    return isinstance(options, dict) and bool(options.get("include_usage"))


def _calls_in(message: Json) -> list[ToolCall]:
    return [_call_of(entry) for entry in _entries(message)]


def _entries(message: Json) -> list[Json]:
    """With the one call of the older `functions` interface."""
    entries = message.get("tool_calls") or []
    return [*entries, {"function": older}] if (older := message.get("function_call")) else entries


def _call_of(entry: Json) -> ToolCall:
    call_id = str(entry.get("id") or "")
    if custom := entry.get("custom"):
        return ToolCall(call_id, custom.get("name") or "", custom.get("input"))
    function = entry.get("function") or {}
    return ToolCall(call_id, function.get("name") or "", function.get("arguments"), encoded=True)
