"""Routing: the proxy answers /proxy/NAME/..., and hands the rest to the gate."""

import logging
from urllib.parse import unquote

from breaker.engine.errors import BreakerError, NotFound, undecided
from breaker.gate.app import Gate
from breaker.gate.http import Receive, Request, Scope, Send
from breaker.proxy import background, formats, identity, mcp, passing
from breaker.proxy.exchange import Exchange, Shared
from breaker.proxy.problems import ClientGone, Problem
from breaker.proxy.relay import relay
from breaker.proxy.reply import Reply

logger = logging.getLogger(__name__)

PREFIX = "/proxy/"


class Proxy:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._shared = Shared(gate.services)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._gate(scope, receive, send)
            return await self._shared.client.close()
        if not scope["path"].startswith(PREFIX):
            return await self._gate(scope, receive, send)
        request = Request(scope, receive)
        reply = Reply(send, formats.guess(scope["path"], request.headers))
        try:
            await self._serve(scope, request, reply)
        except ClientGone:
            pass
        except Problem as problem:
            await reply.fail(problem)
        except BreakerError as error:
            await reply.fail(Problem.of_error(error))
        except Exception:
            logger.exception("A request to %s failed", scope["path"])
            await reply.fail(Problem.of_error(undecided()))
        return None

    async def _serve(self, scope: Scope, request: Request, reply: Reply) -> None:
        if request.headers.get(b"upgrade", b"").lower() == b"websocket":
            raise Problem(426, "The proxy does not carry WebSockets. Use HTTP.")
        name, slash, rest = scope["raw_path"].decode("latin-1").removeprefix(PREFIX).partition("/")
        token = identity.token_of(request)
        caller = await self._shared.services.callers.with_authorization(b"Bearer " + token)
        try:
            route = await self._shared.route(caller, unquote(name))
        except NotFound:
            await self._shared.services.watcher.read(caller, ())  # a revoked token learns nothing
            raise
        reply.format = formats.ERROR_FORMATS.get(route.api, reply.format)
        exchange = Exchange(
            self._shared,
            request,
            reply,
            method=scope["method"],
            raw_path=slash + rest,
            token=token,
            caller=caller,
            route=route,
        )
        try:
            await _dispatch(exchange)
        finally:
            exchange.close()


async def _dispatch(exchange: Exchange) -> None:
    if exchange.route.api == "mcp":
        return await mcp.serve(exchange)
    endpoint = formats.find(exchange.route.api, exchange.method, exchange.path)
    if endpoint is None:
        return await passing.listed(exchange)
    exchange.reply.format = endpoint.format
    if endpoint.kind == "model":
        return await relay(exchange, endpoint)
    if endpoint.kind == "stored":
        return await background.read(exchange, endpoint)
    return await passing.free(exchange)
