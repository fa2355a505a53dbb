"""MCP's JSON-RPC messages: those that the proxy reads, and those that it writes itself."""

import json
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

from breaker.engine.errors import Invalid
from breaker.proxy import jsontext, sse
from breaker.proxy.formats.base import Format, Json
from breaker.proxy.problems import Problem

INVALID_REQUEST, INTERNAL_ERROR = -32600, -32603

Id: TypeAlias = str | int

# Some servers match keys in any case, and would run a call that was not seen here.
_JUDGED_KEYS = frozenset({"method", "params", "name", "arguments"})


class CallRequest(NamedTuple):
    id: Id
    name: str
    arguments: object
    session: str | None  # Codex's, which is also the run of its model calls


class Cancellation(NamedTuple):
    id: Id


class Mcp(Format):
    """Words a problem as the answer to one request, or to none."""

    def __init__(self, request_id: Id | None = None) -> None:
        self._id = request_id

    def error(self, problem: Problem) -> Json:
        code = INTERNAL_ERROR if problem.status >= 500 else INVALID_REQUEST
        return {"jsonrpc": "2.0", "id": self._id, "error": {"code": code, "message": problem.message}}

    def error_event(self, problem: Problem) -> bytes:
        return b"" if self._id is None else sse.event(self.error(problem), "message")


def read_request(body: bytes) -> CallRequest | Cancellation | None:
    """None for a message that needs no attention."""
    jsontext.limit_values(body)
    try:
        value = json.loads(body.decode("utf-8-sig"), object_pairs_hook=_without_repeats, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise Invalid(f"The body is not valid JSON: {error}") from None
    if not isinstance(value, list):
        return _read_message(value)
    if any(isinstance(_read_message(item), CallRequest) for item in value):
        raise Invalid("Send each tools/call on its own, not in a batch.")
    return None


def read_response(data: bytes) -> Json | None:
    """The message, if it answers a request. The server's own requests have ids too, and a method."""
    try:
        value = jsontext.loads(data)
    except ValueError:
        return None
    return value if isinstance(value, dict) and "method" not in value and _is_id(value.get("id")) else None


def refusal(request_id: Id, why: str) -> Json:
    """A result and not an error, so that the model reads it. 2026 clients need `resultType`."""
    result = {"content": [{"type": "text", "text": why}], "isError": True, "resultType": "complete"}
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def cancellation(request_id: Id, why: str) -> Json:
    params = {"requestId": request_id, "reason": why}
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}


def _read_message(message: object) -> CallRequest | Cancellation | None:
    if not isinstance(message, dict):
        raise Invalid("A message must be a JSON object.")
    method, params = message.get("method"), _object(message.get("params"))
    if any(key not in _JUDGED_KEYS and key.casefold() in _JUDGED_KEYS for key in (*message, *params)):
        raise Invalid("Write method, params, name and arguments in lower case.")
    if method == "notifications/cancelled" and _is_id(params.get("requestId")):
        return Cancellation(params["requestId"])
    if method != "tools/call":
        return None
    if not _is_id(message.get("id")):
        raise Invalid("tools/call needs an id that is text or a whole number.")
    if not (isinstance(name := params.get("name"), str) and name.strip()):
        raise Invalid("tools/call needs the tool's name.")
    session = _object(params.get("_meta")).get("sessionId")
    return CallRequest(
        message["id"], name, params.get("arguments"), session if isinstance(session, str) else None
    )


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _is_id(value: object) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Parsers differ on which of two equal keys counts."""
    value = dict(pairs)
    if len(value) < len(pairs):
        raise ValueError("an object holds a key twice.")
    return value
