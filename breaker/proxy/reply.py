"""The answer to an agent: whole, or as a stream that is kept alive and can end in an error."""

import asyncio
import time
from collections.abc import Iterable

from breaker.gate.http import Send, encode
from breaker.proxy.formats import Format
from breaker.proxy.problems import Problem

KEEP_ALIVE_SECONDS = 10

_STREAM = ((b"content-type", b"text/event-stream"), (b"cache-control", b"no-cache"))
# An upstream's answer is served from the console's origin, so a browser must never run it.
_ALWAYS = ((b"content-security-policy", b"sandbox"), (b"x-accel-buffering", b"no"))


class Reply:
    def __init__(self, send: Send, wire_format: Format) -> None:
        self.format = wire_format
        self.action: str | None = None  # the permit's id
        self.ping: bytes | None = None  # what keeps the stream alive, if the agent asked for one
        self.begun = False
        self._ended = False
        self._send = send
        self._written_at = time.monotonic()

    async def whole(self, status: int, headers: Iterable[tuple[bytes, bytes]], body: bytes) -> None:
        await self.begin(status, headers)
        await self.end(body)

    async def begin(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> None:
        if self.begun:
            return
        self.begun = True
        sent = [*headers, *_ALWAYS]
        if self.action:
            sent.append((b"breaker-action", self.action.encode()))
        await self._send({"type": "http.response.start", "status": status, "headers": sent})

    async def write(self, chunk: bytes) -> None:
        self._written_at = time.monotonic()
        await self._send({"type": "http.response.body", "body": chunk, "more_body": True})

    async def end(self, chunk: bytes = b"") -> None:
        self._ended = True
        await self._send({"type": "http.response.body", "body": chunk})

    async def keep_alive(self) -> None:
        """Call it now and then while something is held back. It begins the stream if it has to."""
        if self.ping and time.monotonic() - self._written_at >= KEEP_ALIVE_SECONDS:
            await self.begin(200, _STREAM)
            await self.write(self.ping)

    async def fail(self, problem: Problem) -> None:
        if self._ended:
            return None
        if not self.begun:
            return await self.whole(problem.status, problem.headers(), encode(self.format.error(problem)))
        await asyncio.sleep(self.format.error_pause_seconds)
        return await self.end(self.format.error_event(problem))
