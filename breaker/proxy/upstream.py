"""The HTTP client for upstreams: pooled connections, and no redirects, cookies or shared credentials."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property

import aiohttp
from yarl import URL

from breaker.proxy.problems import UpstreamFailed

CONNECT_SECONDS = 10
SILENCE_SECONDS = 600  # as long as the providers' own SDKs wait
MAX_ANSWER_BYTES = 128 * 1024 * 1024  # a full batch of embeddings is about this large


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
        try:
            response = await self._session.request(
                method, URL(url, encoded=True), headers=headers, data=body or None, allow_redirects=False
            )
            del body  # a stream may last for minutes
            async with response:
                if 300 <= response.status < 400 and response.status != 304:
                    raise UpstreamFailed("answered with a redirect, which is never followed", sent=False)
                yield response
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL):
            raise UpstreamFailed("cannot be reached", sent=False) from None
        except aiohttp.SocketTimeoutError:
            raise UpstreamFailed(f"sent nothing for {SILENCE_SECONDS} seconds") from None
        except aiohttp.ClientError:
            raise UpstreamFailed("broke off its answer") from None

    async def close(self) -> None:
        await self._session.close()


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
