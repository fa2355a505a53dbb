"""What crosses the proxy: paths that stay under the upstream's URL, and headers without the wrong secrets."""

import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import unquote, unquote_to_bytes

from breaker.engine.errors import Invalid
from breaker.proxy.identity import KEY_HEADERS
from breaker.store.upstreams.routes import Route

HIDDEN = b"***"
# Anything shorter is a stand-in such as "ollama", and hiding it would damage ordinary text.
SHORTEST_SECRET_IN_ERRORS = 8
SHORTEST_SECRET_IN_ANSWERS = 16

_HOP_BY_HOP = (
    rb"connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|content-(length|encoding)"
)
# With some of these, a gateway behind the proxy would send the request, and the key, somewhere else.
_STEERING = rb"host|forwarded|x-forwarded-.*|x-real-ip|(?!mcp-).*-(host|url|uri|base|method|method-override)"
_NOT_SENT = re.compile(rb"%s|%s|breaker-.*|cookie|expect|accept-encoding" % (_HOP_BY_HOP, _STEERING))
_NOT_RETURNED = re.compile(rb"%s|breaker-.*|set-cookie|location|refresh|alt-svc|date|server" % _HOP_BY_HOP)
# Each is a way up or out on some server, which may also decode a path twice.
_ESCAPE = re.compile(r"//|/\.\.?(?:/|$)|[\\%;?#\x00-\x20\x7f]")
_ERROR = re.compile(rb'"error"\s*:\s*["{]|"isError"\s*:\s*true')


@lru_cache(maxsize=256)
def clean_path(raw: str) -> str:
    """The path as the upstream will understand it, for matching routes."""
    path = unquote(raw)
    if _ESCAPE.search(path):
        raise Invalid("The path must not hold dot segments, doubled slashes or reserved characters.")
    return path.removesuffix("/")


def query_for_upstream(query: bytes, token: bytes, route: Route) -> str:
    def is_credential(pair: bytes) -> bool:
        return token in unquote_to_bytes(pair) or bool(route.key and pair.startswith(b"key="))

    return b"&".join(pair for pair in query.split(b"&") if not is_credential(pair)).decode("latin-1")


def headers_for_upstream(sent: Mapping[bytes, bytes], token: bytes, route: Route) -> dict[str, str]:
    headers = {
        name.decode(): value.decode(errors="replace")
        for name, value in sent.items()
        if _is_sent(name) and token not in value and not (route.key and name in KEY_HEADERS)
    }
    headers["accept-encoding"] = "identity"
    if route.key:
        headers |= _credential(route, sent)
    return headers | route.headers


def _credential(route: Route, sent: Mapping[bytes, bytes]) -> dict[str, str]:
    if route.api == "anthropic":
        return {"x-api-key": route.key}
    if route.api == "gemini":
        return {"x-goog-api-key": route.key}
    if b"api-key" in sent:  # a client for Azure
        return {"api-key": route.key}
    return {"authorization": f"Bearer {route.key}"}


def headers_for_agent(received: tuple[tuple[bytes, bytes], ...], route: Route) -> list[tuple[bytes, bytes]]:
    key = route.key.encode() if len(route.key) >= SHORTEST_SECRET_IN_ERRORS else b"\n"
    return [
        (name.lower(), value)
        for name, value in received
        if _is_returned(name)
        and key not in value
        and (name.lower() == b"content-type" or value.decode("latin-1") not in route.headers.values())
    ]


def without_key(answer: bytes, route: Route) -> bytes:
    if len(route.key) < SHORTEST_SECRET_IN_ANSWERS:
        return answer
    return answer.replace(route.key.encode(), HIDDEN)


def may_quote_secrets(answer: bytes, route: Route) -> bool:
    """Gateways and MCP servers also send errors with a 200, and not always in the API's own form."""
    hides_more = route.headers or SHORTEST_SECRET_IN_ERRORS <= len(route.key) < SHORTEST_SECRET_IN_ANSWERS
    return bool(hides_more and _ERROR.search(answer))


def without_secrets(error: bytes, route: Route) -> bytes:
    """Some servers quote the credential that they turn down."""
    for value in (route.key, *route.headers.values()):
        secret = value.rpartition(" ")[2]  # without a scheme such as "Bearer"
        if len(secret) >= SHORTEST_SECRET_IN_ERRORS:
            error = error.replace(secret.encode(), HIDDEN)
    return error


@lru_cache(maxsize=256)
def _is_sent(name: bytes) -> bool:
    return _NOT_SENT.fullmatch(name) is None


@lru_cache(maxsize=256)
def _is_returned(name: bytes) -> bool:
    return _NOT_RETURNED.fullmatch(name.lower()) is None
