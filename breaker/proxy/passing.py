"""Routes whose bodies the proxy does not read: those that spend nothing, and those listed in `pass`."""

from fnmatch import fnmatchcase

from breaker.engine.commands import Ask, Figures
from breaker.engine.errors import BreakerError, NotFound
from breaker.engine.names import LONGEST_NAME, clean_name
from breaker.engine.wording import quoted
from breaker.proxy import identity, permits, reports, sse, upstream
from breaker.proxy.exchange import Exchange
from breaker.proxy.problems import ClientGone, Problem, UpstreamFailed

TTL_SECONDS = 900


async def check_caller(exchange: Exchange) -> None:
    """Finds out whether the token was revoked or the upstream changed, without asking for a permit."""
    await exchange.services.watcher.read(exchange.caller, ())
    await exchange.refresh_route()


async def free(exchange: Exchange) -> None:
    body = await exchange.read_body()
    await check_caller(exchange)
    _, rest = await _forward(exchange, body)
    await exchange.reply.end(rest)


async def listed(exchange: Exchange) -> None:
    """Each call is an action named by its path."""
    await check_caller(exchange)
    path = exchange.path or "/"
    if not any(fnmatchcase(path, pattern) for pattern in exchange.route.passes):
        raise NotFound(
            f"The proxy does not govern {exchange.method} {quoted(path)}. "
            'To let it through, add its path to the upstream\'s "pass".'
        )
    body = await exchange.read_body()
    name = clean_name(path[:LONGEST_NAME], "The path").lower()
    call = identity.call_of(exchange, name, "tool", exchange.route.name)
    ask = Ask(call=call, figures=Figures(), ttl_seconds=TTL_SECONDS)
    (permit,) = (await permits.ask(exchange, [ask])).items
    exchange.reply.action = permit.id
    await permits.recheck_upstream(exchange, permit.id)
    try:
        with exchange.watch.kills(call.subjects().values()):
            status, rest = await _forward(exchange, body)
    except UpstreamFailed as failure:
        await permits.report(exchange, [reports.failed(permit.id, failure.message)])
        raise
    except (Problem, ClientGone, BreakerError):
        await permits.report(exchange, [reports.interrupted(permit.id)])
        raise
    report = reports.failed(permit.id, f"HTTP {status}") if status >= 400 else reports.succeeded(permit.id)
    await permits.report(exchange, [report])
    await exchange.reply.end(rest)


async def _forward(exchange: Exchange, body: bytes) -> tuple[int, bytes]:
    """Gives the status and what is left to send. Only a stream is passed on before it is whole."""
    reply = exchange.reply
    async with exchange.watch.interruptible(), exchange.open(body) as response:
        status, headers = response.status, exchange.answer_headers(response)
        if response.content_type != "text/event-stream":
            rest = exchange.scrub(await upstream.body_of(response), error=status >= 400)
            await reply.begin(status, headers)
            return status, rest
        await reply.begin(status, headers)
        splitter = sse.Splitter()
        async for chunk in upstream.chunks_of(response):
            if events := splitter.feed(chunk):
                await reply.write(exchange.scrub(events))
        return status, exchange.scrub(splitter.rest())
