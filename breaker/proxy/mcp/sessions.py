"""What the 2025 protocols spread over several requests: a call's cancellation, and its resumed stream.

Those may reach another server than the call did, so they find each other through links.
"""

import time

from breaker.engine.commands import Links
from breaker.engine.state.links import Link
from breaker.proxy import identity, permits, sse
from breaker.proxy.exchange import Exchange
from breaker.proxy.formats import mcp
from breaker.proxy.formats.base import digest
from breaker.proxy.mcp import results


def run_of(exchange: Exchange) -> str | None:
    """A digest, since whoever knows a session's id can use the session."""
    session = exchange.headers.get(b"mcp-session-id")
    return f"mcp-{digest(exchange.route.id, session)[:16]}" if session else None


async def note_cancellation(exchange: Exchange, request_id: mcp.Id) -> None:
    await _link(exchange, _key(exchange, request_id, _minute(time.time())), "")


async def was_cancelled(exchange: Exchange, request_id: mcp.Id, since: float) -> bool:
    """The minute is part of the key because clients without a session use the same ids again."""
    minutes = range(_minute(since), _minute(time.time()) + 1)
    return bool(await exchange.read_links([_key(exchange, request_id, minute) for minute in minutes]))


async def expect_resumption(exchange: Exchange, request_id: mcp.Id, permit: str) -> None:
    await _link(exchange, _key(exchange, request_id), permit)


async def settle_resumed(exchange: Exchange, events: bytes) -> None:
    """Reports the results, among the events of a resumed stream, of calls that are still open."""
    for event in sse.events_of(events):
        if response := await exchange.compute(len(event), mcp.read_response, sse.data_of(event)):
            key = _key(exchange, response["id"])
            if (found := (await exchange.read_links([key])).get(key)) and found[-1].unsettled:
                report = await exchange.compute(len(event), results.of_response, found[-1].action, response)
                await permits.report(exchange, [report])


def _key(exchange: Exchange, request_id: mcp.Id, minute: int | None = None) -> str:
    client = run_of(exchange), exchange.caller.token.id, identity.agent_of(exchange)
    return digest("mcp", exchange.route.id, *client, repr(request_id), minute)


def _minute(seconds: float) -> int:
    return int(seconds // 60)


async def _link(exchange: Exchange, key: str, permit: str) -> None:
    link = Link(permit, identity.agent_of(exchange), None, None)
    await exchange.services.committer.submit(exchange.caller, Links([key], link))
