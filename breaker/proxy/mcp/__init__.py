"""An MCP server's endpoint, over Streamable HTTP. Each `tools/call` is an action, and all else passes."""

import re

from breaker.engine.errors import NotFound
from breaker.proxy import passing, sse, upstream
from breaker.proxy.exchange import Exchange
from breaker.proxy.formats import mcp
from breaker.proxy.mcp import sessions
from breaker.proxy.mcp.calls import GovernedCall
from breaker.proxy.problems import Problem

_OTHER_CHARSET = re.compile(rb'charset\s*=(?!\s*"?utf-?8\b)', re.IGNORECASE)


async def serve(exchange: Exchange) -> None:
    if exchange.path:
        if "?" in exchange.route.url:  # The path would join the query, and reach the endpoint unread.
            raise NotFound(f"The MCP endpoint is /proxy/{exchange.route.name}, with nothing after it.")
        return await passing.listed(exchange)
    if exchange.method not in ("POST", "GET", "DELETE"):
        raise Problem(405, "An MCP endpoint takes POST, GET and DELETE.")
    if _OTHER_CHARSET.search(exchange.headers.get(b"content-type", b"")):
        raise Problem(415, "Send the body in UTF-8.")
    body = await exchange.read_body()
    if exchange.method != "POST":
        return await _pass(exchange, b"")
    message = await exchange.compute(len(body), mcp.read_request, body)
    if isinstance(message, mcp.CallRequest):
        return await GovernedCall(exchange, message).serve(body)
    if isinstance(message, mcp.Cancellation):
        await sessions.note_cancellation(exchange, message.id)
    return await _pass(exchange, body)


async def _pass(exchange: Exchange, body: bytes) -> None:
    """A kill leaves these alone, so that a client stays connected. Revoking the token ends them."""
    await passing.check_caller(exchange)
    reply, watch, resumed = exchange.reply, exchange.watch, b"last-event-id" in exchange.headers
    with watch.kills(()):
        async with watch.interruptible(), exchange.open_path(exchange.method, "", body) as response:
            status, headers = response.status, exchange.answer_headers(response)
            if response.content_type != "text/event-stream":
                answer = await upstream.body_of(response)
                return await reply.whole(status, headers, exchange.scrub(answer, error=status >= 400))
            await reply.begin(status, headers)
            splitter = sse.Splitter()
            async for chunk in upstream.chunks_of(response):
                if events := splitter.feed(chunk):
                    events = exchange.scrub(events)
                    if resumed:
                        await sessions.settle_resumed(exchange, events)
                    await reply.write(events)
    return await reply.end()
