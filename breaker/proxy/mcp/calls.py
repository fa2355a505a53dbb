"""One `tools/call`, from its permit to its report."""

import asyncio
import re
import time
from contextlib import suppress

from aiohttp import ClientResponse
from msgspec.structs import replace

from breaker.engine.commands import Ask, Report
from breaker.engine.errors import BreakerError
from breaker.engine.parsing.requests import parse_decoded_ask
from breaker.proxy import identity, jsontext, permits, reports, sse, upstream
from breaker.proxy.exchange import Exchange
from breaker.proxy.formats import mcp
from breaker.proxy.formats.base import Json
from breaker.proxy.mcp import results, sessions
from breaker.proxy.problems import ClientGone, Problem, UpstreamFailed

TTL_SECONDS = 1_800
CANCEL_SECONDS = 5

_JSON = [(b"content-type", b"application/json")]
_EVENT_ID = re.compile(rb"^id:", re.MULTILINE)


class GovernedCall:
    def __init__(self, exchange: Exchange, request: mcp.CallRequest) -> None:
        self._exchange = exchange
        self._request = request
        self._arrived_at = time.time()
        self._status, self._headers = 200, _JSON
        self._rest = b""  # what is sent once the report is on disk
        self._response: Json | None = None
        self._streamed = self._resumable = False

    async def serve(self, body: bytes) -> None:
        exchange, reply = self._exchange, self._exchange.reply
        reply.format = mcp.Mcp(self._request.id)
        if b"text/event-stream" in exchange.headers.get(b"accept", b""):
            reply.ping = b": waiting\n\n"
        ask = await exchange.compute(len(body), self._ask)
        try:
            (permit,) = (await permits.ask(exchange, [ask], before_retry=self._check_wanted)).items
            reply.action = permit.id
            await self._make(ask, permit.id, body)
        except Problem as problem:
            if not problem.reason:
                raise
            self._status, self._headers = 200, [*_JSON, (b"breaker-reason", problem.reason.encode())]
            self._rest, self._streamed = jsontext.dumps(mcp.refusal(self._request.id, problem.message)), False
        await self._finish()

    def _ask(self) -> Ask:
        exchange, request = self._exchange, self._request
        call = identity.call_of(exchange, request.name, "tool", exchange.route.name)
        run = call.run or request.session or sessions.run_of(exchange)
        fields = {"agent": call.agent, "action": request.name, "target": call.target, "run": run}
        ask = parse_decoded_ask(fields | {"args": request.arguments, "ttl": TTL_SECONDS})
        ask.call = replace(ask.call, labels=call.labels)
        ask.report_optional = True
        return ask

    async def _check_wanted(self) -> None:
        """A client may cancel and stay connected. Its call must not run, nor use up an approval."""
        if await self._was_cancelled():
            raise Problem(400, "The client cancelled this call.")

    async def _was_cancelled(self) -> bool:
        return await sessions.was_cancelled(self._exchange, self._request.id, self._arrived_at)

    async def _make(self, ask: Ask, permit: str, body: bytes) -> None:
        """Calls the server, and books the call however it ends."""
        exchange, watch = self._exchange, self._exchange.watch
        await permits.recheck_upstream(exchange, permit)
        try:
            with watch.kills(ask.call.subjects().values()):
                async with watch.interruptible(), exchange.open_path("POST", "", body) as response:
                    await self._receive(response)
        except UpstreamFailed as failure:
            if not self._resumable:
                await self._book(reports.failed(permit, failure.message))
                raise
        except (Problem, ClientGone, BreakerError) as cause:
            if isinstance(cause, Problem):
                exchange.shared.keep(asyncio.create_task(self._cancel(cause.message)))
            await permits.report(exchange, [reports.interrupted(permit)])
            raise
        if self._response:
            await self._book(
                await exchange.compute(len(self._rest), results.of_response, permit, self._response)
            )
        elif self._resumable:
            await sessions.expect_resumption(exchange, self._request.id, permit)
        else:
            await self._book(reports.failed(permit, f"HTTP {self._status}"))

    async def _book(self, report: Report) -> None:
        """Servers end a cancelled call with an error or with no answer, and neither is the tool's failure."""
        if (
            report.outcome == "error"
            and "result" not in (self._response or ())
            and await self._was_cancelled()
        ):
            report = reports.interrupted(report.id or "")
        await permits.report(self._exchange, [report])

    async def _receive(self, response: ClientResponse) -> None:
        exchange = self._exchange
        self._status, self._headers = response.status, exchange.answer_headers(response)
        if response.content_type != "text/event-stream":
            self._rest = await self._read(await upstream.body_of(response), is_event=False)
            return
        await exchange.reply.begin(self._status, self._headers)
        self._streamed, splitter = True, sse.Splitter()
        async for chunk in upstream.chunks_of(response):
            for raw in sse.events_of(splitter.feed(chunk)):
                event = await self._read(raw, is_event=True)
                if self._response:
                    self._rest = event
                    return
                self._resumable = self._resumable or _EVENT_ID.search(event) is not None
                await exchange.reply.write(event)
        raise UpstreamFailed("ended its answer early")

    async def _read(self, raw: bytes, *, is_event: bool) -> bytes:
        """Notes the call's response if this is it. Gives the bytes without the upstream's secrets."""
        raw = self._exchange.scrub(raw, error=self._status >= 400)
        response = await self._exchange.compute(
            len(raw), mcp.read_response, sse.data_of(raw) if is_event else raw
        )
        if response and response["id"] == self._request.id:
            self._response = response
        return raw

    async def _finish(self) -> None:
        reply = self._exchange.reply
        if reply.begun and not self._streamed:  # The stream began while the call was held, or before a kill.
            if not (response := mcp.read_response(self._rest)):
                raise UpstreamFailed(f"answered with HTTP {self._status}")
            self._rest = sse.event(response, "message")
        await reply.whole(self._status, self._headers, self._rest)

    async def _cancel(self, why: str) -> None:
        """From 2026 on, closing the response has cancelled the call. Before, only a notification does."""
        if self._exchange.headers.get(b"mcp-protocol-version", b"") < b"2026":
            notification = jsontext.dumps(mcp.cancellation(self._request.id, why))
            with suppress(UpstreamFailed, TimeoutError):
                async with (
                    asyncio.timeout(CANCEL_SECONDS),
                    self._exchange.open_path("POST", "", notification),
                ):
                    pass
