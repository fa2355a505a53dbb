"""Reads usage from a provider's response as its bytes pass, so that the SDK's own objects stay untouched."""

import json
import weakref
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing, closing
from typing import Any

from breaker_client._action import Action
from breaker_client.integrations._common import CHARACTERS_PER_TOKEN, text_length

MAX_BODY_BYTES = 16 * 2**20

_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")


class Meter:
    """Gathers one call's usage and reports it. An aborted stream pays for its input and what has arrived."""

    def __init__(self, action: Action, *, hide_usage_chunk: bool) -> None:
        self.events = False  # Whether the body is server-sent events.
        self._action = action
        self._estimate: Mapping[str, Any] = action._fields["usage"]
        self._hide_usage_chunk = hide_usage_chunk
        self._model = self._estimate["model"]
        self._counts: dict[str, Any] = {}
        self._characters = 0
        self._complete = False
        self._held = bytearray()

    def feed(self, chunk: bytes) -> bytes:
        """The bytes to pass on. Events pass a whole line at a time."""
        if not self.events:
            self._held += chunk if len(self._held) < MAX_BODY_BYTES else b""
            return chunk
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        if not end:
            self._held += chunk
            return b""
        lines, self._held = bytes(self._held) + chunk[:end], bytearray(chunk[end:])
        return b"".join(line for line in lines.splitlines(keepends=True) if self._read_line(line))

    def drain(self) -> bytes:
        """The body has ended: the rest of it, if that has not been passed on yet."""
        rest, self._held, self._complete = bytes(self._held), bytearray(), True
        if self.events:
            return rest if self._read_line(rest) else b""
        self.read_message(_object(rest))
        return b""

    def read_message(self, message: Mapping[str, Any]) -> None:
        self._model = message.get("model") or self._model
        if isinstance(counts := message.get("usage"), Mapping):
            self._counts |= {key: count for key, count in counts.items() if count is not None}

    def finish(self, error: BaseException | None = None) -> None:
        aborted = self.events and not self._complete
        self._action.usage = {**self._usage(aborted), "model": self._model}
        if aborted and not self._action.error and not isinstance(error, Exception):
            self._action.outcome = "cancelled"
        self._action.finish(error if isinstance(error, Exception) else None)

    def _usage(self, aborted: bool) -> Mapping[str, Any]:
        """The provider's own usage object, which the server understands, or else the best guess."""
        seen = self._characters // CHARACTERS_PER_TOKEN + 1
        if not self._counts.keys() & {"prompt_tokens", "input_tokens"}:
            return {**self._estimate, "output": seen} if self.events else self._estimate
        if aborted and "output_tokens" in self._counts:  # Anthropic brings it up to date only at the end.
            return {**self._counts, "output_tokens": max(seen, self._counts["output_tokens"])}
        return self._counts

    def _read_line(self, line: bytes) -> bool:
        """False for a line that the caller did not ask for."""
        if not line.startswith(b"data:"):
            return True
        event = _object(line[5:])
        self._complete |= line[5:].strip() == b"[DONE]" or event.get("type") in _LAST_EVENTS
        choices = event.get("choices")
        for choice in choices if isinstance(choices, list) else [event]:
            if isinstance(choice, dict):
                self._characters += text_length(choice.get("delta") or (choices and choice.get("text")))
        for message in (event, event.get("message"), event.get("response")):
            if isinstance(message, dict):
                self.read_message(message)
                self._action.error = message.get("error") or self._action.error
        if event.get("type") == "error":
            self._action.error = self._action.error or event
        return not (self._hide_usage_chunk and choices == [] and event.get("usage"))


def meter_response(response: Any, meter: Meter) -> None:
    """Hook an httpx response. Every way of reading one goes through `iter_bytes` or `aiter_bytes`."""
    meter.events = response.headers.get("content-type", "").startswith("text/event-stream")
    if response.is_closed:
        meter.feed(response.content)
        meter.drain()
        meter.finish()
        return
    tap = _Tap(response, meter)
    response.iter_bytes, response.close = tap.iter_bytes, tap.close
    response.aiter_bytes, response.aclose = tap.aiter_bytes, tap.aclose
    weakref.finalize(response, meter.finish)  # For a stream that is dropped without being closed.


class _Tap:
    def __init__(self, response: Any, meter: Meter) -> None:
        self._iter_bytes, self._close = response.iter_bytes, response.close
        self._aiter_bytes, self._aclose = response.aiter_bytes, response.aclose
        self._meter = meter
        self._reading = False  # httpx closes the response during the last read, before its bytes are here.

    def iter_bytes(self, *args: Any, **kwargs: Any) -> Iterator[bytes]:
        try:
            with closing(self._iter_bytes(*args, **kwargs)) as chunks:
                self._reading = True
                for chunk in chunks:
                    self._reading = False
                    yield self._meter.feed(chunk)
                    self._reading = True
        except BaseException as error:
            self._meter.finish(error)
            raise
        yield self._end()

    async def aiter_bytes(self, *args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
        try:
            async with aclosing(self._aiter_bytes(*args, **kwargs)) as chunks:
                self._reading = True
                async for chunk in chunks:
                    self._reading = False
                    yield self._meter.feed(chunk)
                    self._reading = True
        except BaseException as error:
            self._meter.finish(error)
            raise
        yield self._end()

    def close(self) -> None:
        if not self._reading:
            self._meter.finish()
        self._close()

    async def aclose(self) -> None:
        if not self._reading:
            self._meter.finish()
        await self._aclose()

    def _end(self) -> bytes:
        rest = self._meter.drain()
        self._meter.finish()
        return rest


def _object(data: bytes) -> dict[str, Any]:
    try:
        value = json.loads(data)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
