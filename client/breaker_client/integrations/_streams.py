"""Shows a provider's response to a reader as its bytes pass, so that the SDK's own objects stay untouched."""

import base64
import json
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, closing
from typing import Any

from breaker_client.integrations._answers import Answer

MAX_BODY_BYTES = 16 * 2**20

_AWS_PRELUDE_BYTES, _AWS_CHECKSUM_BYTES = 12, 4

OnEnd = Callable[[BaseException | None], None]


class _Body:
    """One JSON document."""

    def __init__(self, answer: Answer) -> None:
        self._answer = answer
        self._held = bytearray()

    def feed(self, chunk: bytes) -> bytes:
        """The bytes to pass on."""
        self._held += chunk if len(self._held) < MAX_BODY_BYTES else b""
        return chunk

    def drain(self) -> bytes:
        """The body has ended: the rest of it, if that has not been passed on yet."""
        self._answer.read(_object(self._held))
        self._held.clear()
        return b""


class _ServerSentEvents(_Body):
    """Passes a whole line at a time, so that it can leave one out."""

    def feed(self, chunk: bytes) -> bytes:
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        if not end:
            self._held += chunk
            return b""
        lines, self._held = bytes(self._held) + chunk[:end], bytearray(chunk[end:])
        return b"".join(line for line in lines.splitlines(keepends=True) if self._read_line(line))

    def drain(self) -> bytes:
        rest, self._held = bytes(self._held), bytearray()
        return rest if self._read_line(rest) else b""

    def _read_line(self, line: bytes) -> bool:
        """False for a line that the caller did not ask for."""
        if not line.startswith(b"data:"):
            return True
        self._answer.complete |= line[5:].strip() == b"[DONE]"
        self._answer.read_event(event := _object(line[5:]))
        return not (self._answer.hides_usage_chunk and event.get("choices") == [] and event.get("usage"))


class _AwsEvents(_Body):
    """Bedrock's frames: two lengths and a checksum, headers, JSON with the event in base64, a checksum."""

    def feed(self, chunk: bytes) -> bytes:
        super().feed(chunk)
        while _AWS_PRELUDE_BYTES <= (size := int.from_bytes(self._held[:4])) <= len(self._held):
            start = _AWS_PRELUDE_BYTES + int.from_bytes(self._held[4:8])
            payload = _object(self._held[start : size - _AWS_CHECKSUM_BYTES])
            del self._held[:size]
            if "bytes" in payload:
                self._answer.read_event(_object(base64.b64decode(payload["bytes"])))
            else:
                self._answer.error = payload.get("message") or self._answer.error
        return chunk

    def drain(self) -> bytes:
        return b""


_STREAMS = {"text/event-stream": _ServerSentEvents, "application/vnd.amazon.eventstream": _AwsEvents}


def read_response(response: Any, answer: Answer, on_end: OnEnd) -> None:
    """Hook an httpx response. Every way of reading one goes through `iter_bytes` or `aiter_bytes`."""
    media_type = response.headers.get("content-type", "").partition(";")[0].strip()
    answer.streamed = media_type in _STREAMS
    tap = _Tap(response, answer, on_end, _STREAMS.get(media_type, _Body)(answer))
    if response.is_closed:
        tap.read_whole(response.content)
        return
    response.iter_bytes, response.close = tap.iter_bytes, tap.close
    response.aiter_bytes, response.aclose = tap.aiter_bytes, tap.aclose
    weakref.finalize(response, on_end, None)  # For a stream that is dropped without being closed.


class _Tap:
    def __init__(self, response: Any, answer: Answer, on_end: OnEnd, body: _Body) -> None:
        self._iter_bytes, self._close = response.iter_bytes, response.close
        self._aiter_bytes, self._aclose = response.aiter_bytes, response.aclose
        self._answer, self._on_end, self._body = answer, on_end, body
        self._reading = False  # httpx closes the response during the last read, before its bytes are here.

    def read_whole(self, content: bytes) -> None:
        self._body.feed(content)
        self._end()

    def iter_bytes(self, *args: Any, **kwargs: Any) -> Iterator[bytes]:
        try:
            with closing(self._iter_bytes(*args, **kwargs)) as chunks:
                self._reading = True
                for chunk in chunks:
                    self._reading = False
                    yield self._body.feed(chunk)
                    self._reading = True
        except BaseException as error:
            self._on_end(error)
            raise
        yield self._end()

    async def aiter_bytes(self, *args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
        try:
            async with aclosing(self._aiter_bytes(*args, **kwargs)) as chunks:
                self._reading = True
                async for chunk in chunks:
                    self._reading = False
                    yield self._body.feed(chunk)
                    self._reading = True
        except BaseException as error:
            self._on_end(error)
            raise
        yield self._end()

    def close(self) -> None:
        if not self._reading:
            self._on_end(None)
        self._close()

    async def aclose(self) -> None:
        if not self._reading:
            self._on_end(None)
        await self._aclose()

    def _end(self) -> bytes:
        rest = self._body.drain()
        self._answer.complete = True
        self._on_end(None)
        return rest


def _object(data: bytes | bytearray) -> dict[str, Any]:
    try:
        value = json.loads(data)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
