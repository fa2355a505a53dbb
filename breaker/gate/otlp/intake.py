"""What a server process shares among OTLP requests: room for their bodies, and notes for the console."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import IO
from weakref import WeakValueDictionary

from breaker.engine.errors import Invalid, Unavailable
from breaker.gate.committer import overloaded
from breaker.gate.database import DatabaseThread
from breaker.gate.http import Request
from breaker.gate.otlp import wire
from breaker.store import span_notes

FLEET_BYTES = 3 * wire.MAX_EXPORT_BYTES  # of bodies that have arrived and are not answered yet
NOTE_SECONDS = 60


class Intake:
    def __init__(self) -> None:
        self.large_read = asyncio.Lock()  # held while a large export is unpacked in memory
        self._large_exports: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._bytes: Counter[int] = Counter()
        self._writer = DatabaseThread("gate-otlp")
        self._noted_at: dict[tuple[int, bool], float] = {}

    def large_export(self, fleet_id: int) -> asyncio.Lock:
        """Held until a large export is booked, so a fleet has one place in the queue for `large_read`."""
        return self._large_exports.setdefault(fleet_id, asyncio.Lock())

    @asynccontextmanager
    async def receive(self, request: Request, fleet_id: int, file: IO[bytes]) -> AsyncIterator[None]:
        """Write the body to the file. It counts against the fleet's room until the block ends."""
        if int(request.headers.get(b"content-length", 0)) > wire.MAX_EXPORT_BYTES:
            raise wire.too_large()
        size, is_whole = 0, False
        try:
            while not is_whole:
                message = await request.receive()
                if message["type"] != "http.request":
                    raise Invalid("The request ended before its body did.")
                written = file.write(message.get("body", b""))
                size, is_whole = size + written, not message.get("more_body")
                self._bytes[fleet_id] += written
                if size > wire.MAX_EXPORT_BYTES:
                    raise wire.too_large()
                if self._bytes[fleet_id] > FLEET_BYTES:
                    raise overloaded()
            yield
        finally:
            self._bytes -= Counter({fleet_id: size})

    async def note(self, fleet_id: int, problem: str | None) -> None:
        """Tell the console that spans were read, or why none was. Each is written once a minute at most."""
        key, now = (fleet_id, problem is None), time.monotonic()
        if now - self._noted_at.get(key, -NOTE_SECONDS) >= NOTE_SECONDS:
            self._noted_at[key] = now
            with suppress(Unavailable):
                await self._writer.run(partial(span_notes.note, fleet_id, problem))
