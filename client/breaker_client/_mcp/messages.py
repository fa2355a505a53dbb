"""Reads and writes the JSON-RPC messages that `breaker-mcp` acts on."""

import json
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32602, -32603

Id = str | int
Message = dict[str, Any]

# Some servers match keys in any case, and would run a call that was not seen here.
_JUDGED_KEYS = frozenset({"method", "params", "name", "arguments"})


class Malformed(Exception):
    """A line that is not passed on. `answer` goes to the client instead."""

    def __init__(self, answer: Message | list[Message]) -> None:
        self.answer = answer


@dataclass(frozen=True)
class ToolCall:
    id: Id
    name: str
    arguments: object


@dataclass(frozen=True)
class Cancellation:
    id: Id


def read_client_line(line: bytes) -> ToolCall | Cancellation | None:
    """None for a message that needs no attention."""
    try:
        value = json.loads(line.decode("utf-8-sig"), object_pairs_hook=_unique, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as problem:
        raise Malformed(error(None, PARSE_ERROR, f"This line is not valid JSON: {problem}")) from None
    if not isinstance(value, list):
        return _read_message(value)
    if any(isinstance(_read_message(item), ToolCall) for item in value):
        why = "Send each tools/call on its own, not in a batch."
        raise Malformed([error(item["id"], INVALID_REQUEST, why) for item in value if "id" in item])
    return None


def read_response(line: bytes) -> Message | None:
    """The server's line, if it answers a request. Its own requests have ids too, and a method."""
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and "method" not in value and _is_id(value.get("id")) else None


def content_of(result: Message) -> object:
    """What a tool said, without the metadata that would make equal results differ."""
    blocks = result.get("content")
    if not (isinstance(blocks, list) and blocks):
        return result.get("structuredContent", "")
    texts = [block.get("text") if isinstance(block, dict) else None for block in blocks]
    return "\n".join(map(str, texts)) if all(isinstance(text, str) for text in texts) else blocks


def refusal(call_id: Id, why: str) -> Message:
    """A result and not an error, so that the model reads it. 2026 clients need `resultType`."""
    result = {"content": [{"type": "text", "text": why}], "isError": True, "resultType": "complete"}
    return {"jsonrpc": "2.0", "id": call_id, "result": result}


def cancellation(call_id: Id, why: str) -> Message:
    params = {"requestId": call_id, "reason": why}
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}


def error(call_id: object, code: int, why: str) -> Message:
    known = call_id if _is_id(call_id) else None
    return {"jsonrpc": "2.0", "id": known, "error": {"code": code, "message": why}}


def encode(message: Message | list[Message]) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def _read_message(message: object) -> ToolCall | Cancellation | None:
    if not isinstance(message, dict):
        raise Malformed(error(None, INVALID_REQUEST, "A message must be a JSON object."))
    call_id, method, params = message.get("id"), message.get("method"), message.get("params")
    params = params if isinstance(params, dict) else {}
    if any(key not in _JUDGED_KEYS and key.casefold() in _JUDGED_KEYS for key in (*message, *params)):
        raise Malformed(
            error(call_id, INVALID_REQUEST, "Write method, params, name and arguments in lower case.")
        )
    if method == "notifications/cancelled" and _is_id(params.get("requestId")):
        return Cancellation(params["requestId"])
    if method != "tools/call":
        return None
    if not _is_id(call_id):
        raise Malformed(
            error(None, INVALID_REQUEST, "tools/call needs an id that is text or a whole number.")
        )
    if not (isinstance(name := params.get("name"), str) and name.strip()):
        raise Malformed(error(call_id, INVALID_PARAMS, "tools/call needs the tool's name."))
    return ToolCall(message["id"], name, params.get("arguments"))


def _is_id(value: object) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool)


def _unique(pairs: list[tuple[str, Any]]) -> Message:
    """Parsers differ on which of two equal keys counts."""
    value = dict(pairs)
    if len(value) < len(pairs):
        raise ValueError("an object holds a key twice.")
    return value
