"""Brings a model's answer to the agent: its text at once, and the rest after its permits."""

import asyncio
from contextlib import suppress

from aiohttp import ClientError, ClientResponse

from breaker.proxy import sse, upstream
from breaker.proxy.exchange import Exchange
from breaker.proxy.formats import SHAPE_ERRORS, Answer
from breaker.proxy.formats.base import error_kind
from breaker.proxy.problems import Problem, UpstreamFailed
from breaker.proxy.stream import Stream

DRAIN_SECONDS = 1


class Delivery:
    def __init__(self, exchange: Exchange, answer: Answer) -> None:
        self.answer = answer
        self.http_error: str | None = None  # without the provider's message, which may quote the prompt
        self.rest = b""  # what is still to be sent
        self._exchange = exchange
        self._status = 0
        self._headers: list[tuple[bytes, bytes]] = []

    async def receive(self, response: ClientResponse) -> None:
        """Reads the answer to its end, or raises a `Problem`."""
        exchange = self._exchange
        self._status, self._headers = response.status, exchange.answer_headers(response)
        try:
            if response.status >= 400:
                self.http_error = f"HTTP {response.status}"
                self.rest = exchange.scrub(await upstream.body_of(response), error=True)
                self.http_error = f"{self.http_error} {error_kind(self.rest)}".strip()
            elif _is_stream(response, expected=exchange.reply.ping is not None):
                await self._stream(response)
            else:
                self.rest = exchange.scrub(await upstream.body_of(response))
                await exchange.compute(len(self.rest), self.answer.read_body, self.rest)
        except SHAPE_ERRORS:
            raise UpstreamFailed("sent an answer that is not in this API's format") from None

    async def finish(self) -> None:
        reply = self._exchange.reply
        if reply.begun and self.http_error:  # The stream began while the call was held.
            raise UpstreamFailed(f"answered with {self.http_error}")
        await reply.whole(self._status, self._headers, self.rest)

    async def refuse(self, problem: Problem) -> None:
        """Ends the answer without its tool calls."""
        reply = self._exchange.reply
        if reply.begun and (prelude := self.answer.before_refusal(problem)):
            await reply.write(prelude)
        await reply.fail(problem)

    async def _stream(self, response: ClientResponse) -> None:
        exchange, answer = self._exchange, self.answer
        reply, splitter = exchange.reply, sse.Splitter()
        stream = Stream(answer, hold_calls=exchange.route.asks_for_tools)
        await reply.begin(self._status, self._headers)
        try:
            async for chunk in upstream.chunks_of(response):
                if passing := stream.take(exchange.scrub(splitter.feed(chunk))):
                    await reply.write(passing)
                elif stream.held:
                    reply.ping = answer.ping
                    await reply.keep_alive()
                if stream.ended:
                    await _drain(response)
                    break
            else:
                with suppress(ValueError):  # half an event
                    stream.held.append(stream.take(exchange.scrub(splitter.rest())))
        finally:
            if not (answer.finished and answer.usage):
                stream.count_text()
        reply.ping = answer.ping
        if stream.failure:
            answer.drop_calls()
            self.rest = exchange.scrub(stream.failure, error=True)
        elif answer.finished:
            self.rest = b"".join(stream.held)
        else:
            raise UpstreamFailed("ended its answer early")


def _is_stream(response: ClientResponse, *, expected: bool) -> bool:
    """Some compatible servers label their streams as plain text."""
    content_type = response.headers.get("Content-Type", "")
    return "event-stream" in content_type or (expected and "json" not in content_type)


async def _drain(response: ClientResponse) -> None:
    """A connection goes back to the pool only if its answer was read to the end."""
    if not response.content.is_eof():
        with suppress(TimeoutError, ClientError):
            async with asyncio.timeout(DRAIN_SECONDS):
                await response.content.wait_eof()
