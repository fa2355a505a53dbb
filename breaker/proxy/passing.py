"""Routes whose bodies the proxy does not read: those that spend nothing, and those listed in `pass`."""

from fnmatch import fnmatchcase

from breaker.engine.commands import Ask, Figures, Report
from breaker.engine.errors import BreakerError, NotFound
from breaker.engine.names import LONGEST_NAME, clean_name
from breaker.engine.state.content import Content
from breaker.engine.wording import quoted
from breaker.proxy import identity, permits, sse, upstream
from breaker.proxy.exchange import Exchange
from breaker.proxy.problems import ClientGone, Problem, UpstreamFailed

TTL_SECONDS = 900


async def check_caller(exchange: Exchange) -> None:
    """Where no decision does so, finds out whether the token was revoked or the upstream changed."""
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
    (permit,) = (
        await permits.ask(exchange, [Ask(call=call, figures=Figures(), ttl_seconds=TTL_SECONDS)])
    ).items
    exchange.reply.action = permit.id
    try:
        with exchange.watch.kills(call.subjects().values()):
            status, rest = await _forward(exchange, body)
    except UpstreamFailed as failure:
        await _report(exchange, permit.id, failure.message)
        raise
    except (Problem, ClientGone, BreakerError):
        await permits.report(exchange, [Report(id=permit.id, figures=Figures(), outcome="cancelled")])
        raise
    await _report(exchange, permit.id, f"HTTP {status}" if status >= 400 else None)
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


async def _report(exchange: Exchange, permit: str, error: str | None) -> None:
    report = Report(id=permit, figures=Figures())
    if error:
        report.outcome, report.error = "error", Content.of(error)
    await permits.report(exchange, [report])
