"""The little of ASGI that the gate needs."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from typing import Any, NamedTuple, TypeAlias, TypeVar

import msgspec

from breaker.engine.errors import BreakerError, Invalid
from breaker.engine.parsing import MAX_BODY_BYTES, body_too_large

Scope: TypeAlias = dict[str, Any]
Message: TypeAlias = Mapping[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Message]]
Send: TypeAlias = Callable[[Message], Awaitable[None]]
Application: TypeAlias = Callable[[Scope, Receive, Send], Awaitable[None]]
Headers: TypeAlias = tuple[tuple[bytes, bytes], ...]
Result = TypeVar("Result")

JSON: Headers = ((b"content-type", b"application/json"),)
_ERROR_HEADERS: dict[int, Headers] = {
    401: ((b"www-authenticate", b"Bearer"),),
    503: ((b"retry-after", b"1"),),
}

encode = msgspec.json.Encoder().encode


class Response(NamedTuple):
    status: int
    body: bytes
    headers: Headers = JSON

    @classmethod
    def of_error(cls, error: BreakerError) -> "Response":
        return cls(error.status, encode(error.body()), JSON + _ERROR_HEADERS.get(error.status, ()))

    async def send(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status, "headers": self.headers})
        await send({"type": "http.response.body", "body": self.body})


class Request:
    __slots__ = ("headers", "query", "receive")

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.query: bytes = scope["query_string"]
        self.receive = receive

    async def body(self) -> bytes:
        """Refuses a body past the limit by its declared length, or else as soon as it passes it."""
        if int(self.headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            raise body_too_large()
        chunks: list[bytes] = []
        size = 0
        while True:
            message = await self.receive()
            if message["type"] != "http.request":
                raise Invalid("The request ended before its body did.")
            chunks.append(message.get("body", b""))
            size += len(chunks[-1])
            if size > MAX_BODY_BYTES:
                raise body_too_large()
            if not message.get("more_body"):
                return b"".join(chunks)

    async def disconnected(self) -> None:
        while (await self.receive())["type"] != "http.disconnect":
            pass

    async def while_connected(self, work: Coroutine[None, None, Result]) -> Result | None:
        """Cancels the work, and gives None, if the client leaves first. The body must have been read."""
        working, gone = asyncio.create_task(work), asyncio.create_task(self.disconnected())
        try:
            await asyncio.wait([working, gone], return_when=asyncio.FIRST_COMPLETED)
            return working.result() if working.done() else None
        finally:
            working.cancel()
            gone.cancel()
