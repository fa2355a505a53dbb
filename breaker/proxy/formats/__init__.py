"""The wire formats, and the routes of each API. A new format is a module here and a line in `_ROUTES`."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from breaker.proxy.formats.base import SHAPE_ERRORS, Answer, Event, Format, Human, ToolCall, ToolResult
from breaker.proxy.formats.chat import Chat
from breaker.proxy.formats.embeddings import Embeddings, GeminiEmbeddings
from breaker.proxy.formats.gemini import Gemini
from breaker.proxy.formats.mcp import Mcp
from breaker.proxy.formats.messages import Messages
from breaker.proxy.formats.responses import Responses

__all__ = [
    "ERROR_FORMATS",
    "SHAPE_ERRORS",
    "Answer",
    "Endpoint",
    "Event",
    "Format",
    "Human",
    "ToolCall",
    "ToolResult",
    "find",
    "guess",
]

Kind: TypeAlias = Literal["model", "stored", "free"]

CHAT, RESPONSES, MESSAGES, GEMINI, MCP = Chat(), Responses(), Messages(), Gemini(), Mcp()
# For an error that comes before the endpoint is known.
ERROR_FORMATS: dict[str, Format] = {"openai": CHAT, "anthropic": MESSAGES, "gemini": GEMINI, "mcp": MCP}

# What may stand before a route, depending on where the upstream's URL ends.
_VERSION = r"(?:/v\d+(?:alpha|beta)?\d*)?"
_PREFIXES = {
    "openai": rf"(?:/openai)?{_VERSION}(?:/deployments/(?P<model>[^/]+))?",
    "anthropic": _VERSION,
    "gemini": rf"{_VERSION}(?:/projects/[^/]+/locations/[^/]+)?(?:/publishers/google)?",
}
_GEMINI_MODEL = r"/(?:models|tunedModels)/(?P<model>[^/:]+)"
_ROUTES: list[tuple[str, str, str, Kind, Format]] = [
    ("openai", "POST", r"/chat/completions", "model", CHAT),
    ("openai", "POST", r"/responses(?:/compact)?", "model", RESPONSES),
    ("openai", "POST", r"/embeddings", "model", Embeddings()),
    ("openai", "GET", r"/responses/(?P<response>[^/]+)", "stored", RESPONSES),
    ("openai", "POST", r"/responses/(?P<response>[^/]+)/cancel", "stored", RESPONSES),
    ("openai", "POST", r"/responses/input_tokens", "free", CHAT),
    ("openai", "GET", r"/models(?:/.+)?|/responses/[^/]+/input_items", "free", CHAT),
    ("anthropic", "POST", r"/messages", "model", MESSAGES),
    ("anthropic", "POST", r"/messages/count_tokens", "free", MESSAGES),
    ("anthropic", "GET", r"/models(?:/.+)?", "free", MESSAGES),
    ("gemini", "POST", rf"{_GEMINI_MODEL}:(?:stream)?generateContent", "model", GEMINI),
    ("gemini", "POST", rf"{_GEMINI_MODEL}:(?:embedContent|batchEmbedContents)", "model", GeminiEmbeddings()),
    ("gemini", "POST", rf"{_GEMINI_MODEL}:countTokens", "free", GEMINI),
    ("gemini", "GET", r"/models(?:/[^/:]+)?", "free", GEMINI),
]


class Endpoint(NamedTuple):
    kind: Kind
    format: Format
    model: str | None = None  # if the path names it
    response: str | None = None  # the id of a stored one


@lru_cache(maxsize=256)
def find(api: str, method: str, path: str) -> Endpoint | None:
    """In any case of letters, since some servers accept any, and `pass` must not let such a call by."""
    for route_api, route_method, pattern, kind, wire_format in _ROUTES:
        applies = (route_api, route_method) == (api, method)
        if applies and (match := re.fullmatch(f"{_PREFIXES[api]}(?:{pattern})", path, re.IGNORECASE)):
            return Endpoint(kind, wire_format, **match.groupdict())
    return None


def guess(path: str, headers: Mapping[bytes, bytes]) -> Format:
    """Whose error form to use before the upstream is known."""
    if b"mcp-protocol-version" in headers or path.removesuffix("/").count("/") == 2:
        return MCP
    if b"anthropic-version" in headers or "/messages" in path:
        return MESSAGES
    return GEMINI if b"x-goog-api-key" in headers or ":" in path else CHAT
