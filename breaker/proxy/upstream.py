"""The HTTP client for upstreams: pooled connections, and no redirects, cookies or shared credentials."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import Any

import aiohttp
from yarl import URL

from breaker.proxy.problems import UpstreamFailed

CONNECT_SECONDS = 10
SILENCE_SECONDS = 600  # as long as the providers' own SDKs wait
MAX_ANSWER_BYTES = 128 * 1024 * 1024  # a full batch of embeddings is about this large
BUFFERED_BYTES = 64 * 1024  # A body up to this size is written without waiting for the upstream to read it.


class Client:
    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        """Made on first use, since it belongs to the worker's event loop."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS),
            skip_auto_headers=("Content-Type",),
        )

    @asynccontextmanager
    async def open(
        self, method: str, url: str, headers: dict[str, str], body: bytes
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Leaving before the answer's end closes the connection. No failure names the upstream's address."""
        data = _LargeBody(body) if len(body) > BUFFERED_BYTES else body or None
        try:
            response = await self._session.request(
                method, URL(url, encoded=True), headers=headers, data=data, allow_redirects=False
            )
            del body, data  # a stream may last for minutes
            async with response:
                if 300 <= response.status < 400 and response.status != 304:
                    raise UpstreamFailed("answered with a redirect, which is never followed", sent=False)
                yield response
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
            raise UpstreamFailed(f"cannot be reached: {_cause(error)}", sent=False) from None
        except aiohttp.SocketTimeoutError:
            raise UpstreamFailed(f"sent nothing for {SILENCE_SECONDS} seconds") from None
        except aiohttp.ClientError:
            raise UpstreamFailed("broke off its answer") from None

    async def close(self) -> None:
        await self._session.close()


class _LargeBody(aiohttp.BytesPayload):
    """If the upstream stops reading, aiohttp would wait for ever, and send the rest even after a kill."""

    async def write_with_length(self, writer: Any, content_length: int | None) -> None:
        connection = writer.transport.get_extra_info("socket")
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                await super().write_with_length(writer, content_length)
        except (TimeoutError, asyncio.CancelledError) as error:
            with suppress(OSError), connection.dup() as copy:  # uvloop's own socket cannot be shut down
                copy.shutdown(socket.SHUT_RDWR)
            if isinstance(error, TimeoutError):
                raise aiohttp.SocketTimeoutError from None
            raise


def _cause(error: aiohttp.ClientError) -> str:
    match error:
        case aiohttp.ClientConnectorCertificateError():
            return "its certificate is not trusted"
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed"
        case aiohttp.ClientConnectorDNSError():
            return "its host name was not found"
        case aiohttp.ConnectionTimeoutError():
            return f"no connection within {CONNECT_SECONDS} seconds"
        case aiohttp.InvalidURL():
            return "its URL is not valid"
    return "the connection failed"


async def chunks_of(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """The answer's body as it arrives, up to the limit."""
    size = 0
    while chunk := await response.content.readany():
        size += len(chunk)
        if size > MAX_ANSWER_BYTES:
            raise UpstreamFailed(f"sent an answer of more than {MAX_ANSWER_BYTES // 1024**2} MiB")
        yield chunk


async def body_of(response: aiohttp.ClientResponse) -> bytes:
    return b"".join([chunk async for chunk in chunks_of(response)])
