"""Who is calling: the agent token, wherever the client put it, and the agent, run and labels."""

from typing import TYPE_CHECKING
from urllib.parse import parse_qs

from breaker.engine.errors import Invalid, Unauthorized
from breaker.engine.parsing.requests import parse_agent, parse_labels
from breaker.engine.state.actions import Call, Kind
from breaker.engine.values import parse_name
from breaker.gate.http import Request

if TYPE_CHECKING:
    from breaker.proxy.exchange import Exchange

AGENT_TOKEN_PREFIX = b"bka_"
KEY_HEADERS = (b"authorization", b"x-api-key", b"api-key", b"x-goog-api-key")
RUN_HEADERS = (b"breaker-run", b"x-claude-code-session-id", b"session-id", b"session_id", b"x-session-id")


def token_of(request: Request) -> bytes:
    """A client may send several keys, such as a stale one from its environment beside the token."""
    headers = request.headers
    found = [headers[name] for name in (b"breaker-token", *KEY_HEADERS) if name in headers]
    if b"key=" in request.query:
        found += [key.encode() for key in parse_qs(request.query.decode("latin-1")).get("key", [])]
    secrets = [value.split()[-1] for value in found if value.strip()]
    if not secrets:
        raise Unauthorized('Send an agent token as the API key, or in the header "Breaker-Token".')
    return next((secret for secret in secrets if secret.startswith(AGENT_TOKEN_PREFIX)), secrets[0])


def agent_of(exchange: "Exchange") -> str:
    named = exchange.caller.pinned_agent or _text(exchange.headers.get(b"breaker-agent", b""))
    return parse_agent(named or exchange.route.name, None)


def call_of(exchange: "Exchange", action: str, kind: Kind, target: str | None) -> Call:
    """`action` and `target` must be clean names."""
    headers, caller = exchange.headers, exchange.caller
    run = next(filter(None, map(headers.get, RUN_HEADERS)), b"")
    return Call(
        agent=agent_of(exchange),
        action=action,
        kind=kind,
        target=target,
        run=parse_name(_text(run), "The run's header"),
        labels=_labels(headers.get(b"breaker-labels")) | caller.token.labels,
    )


def attempt_of(exchange: "Exchange") -> int:
    retries = exchange.headers.get(b"x-stainless-retry-count", b"")
    return int(retries) + 1 if retries.isdigit() and len(retries) < 4 else 1


def _labels(header: bytes | None) -> dict[str, str]:
    if not header:
        return {}
    pairs = [entry.partition("=") for entry in _text(header).split(",") if entry.strip()]
    if not all(equals for _, equals, _ in pairs):
        raise Invalid('Breaker-Labels must read like "customer=acme,team=red".')
    return parse_labels({key: value for key, _, value in pairs})


def _text(value: bytes) -> str:
    """Clients send a name with accents as UTF-8 or as Latin-1."""
    try:
        return value.decode().strip()
    except UnicodeDecodeError:
        return value.decode("latin-1").strip()
