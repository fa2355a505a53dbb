"""Status for any number of agents at the cost of a few queries: reads are shared, and so is the waiting."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from functools import partial

from breaker.engine.errors import BreakerError
from breaker.gate.callers import Caller, unknown_token
from breaker.gate.database import DatabaseThread
from breaker.store.ledger import status
from breaker.store.ledger.status import Stamps, Status

CHECK_SECONDS = 0.04

Read = asyncio.Future[dict[int, Status] | BreakerError]


class Watcher:
    def __init__(self, reader: DatabaseThread) -> None:
        self._reader = reader
        self._wanted: dict[int, set[str]] = defaultdict(set)
        self._next_read: Read | None = None
        self._reading: asyncio.Task[None] | None = None
        self._sleepers: dict[tuple[int, Stamps], set[asyncio.Event]] = {}
        self._watching: asyncio.Task[None] | None = None
        self.closing = False

    async def read(self, caller: Caller, subjects: Collection[str]) -> Status:
        """Joins the next read, never one under way, which could predate a stop that was already answered."""
        self._wanted[caller.fleet_id].update(subjects)
        if self._next_read is None:
            self._next_read = asyncio.get_running_loop().create_future()
        if self._reading is None:
            self._reading = asyncio.create_task(self._read())
        found = await asyncio.shield(self._next_read)
        if isinstance(found, BreakerError):
            raise found.with_traceback(None)
        if caller.fleet_id not in found or caller.is_revoked(found[caller.fleet_id].kill_cache):
            raise unknown_token()
        return found[caller.fleet_id]

    async def sleep(self, fleet_id: int, seen: Stamps, alarm: asyncio.Event) -> None:
        """Until the fleet's stops may differ from those `seen`, `alarm` is set, or the server stops."""
        if self.closing:
            return
        key = (fleet_id, seen)
        self._sleepers.setdefault(key, set()).add(alarm)
        if self._watching is None:
            self._watching = asyncio.create_task(self._watch())
        try:
            await alarm.wait()
        finally:
            self._sleepers[key].discard(alarm)
            if not self._sleepers[key]:
                del self._sleepers[key]

    def close(self) -> None:
        """Let every long poll go: the server waits for them before it stops."""
        self.closing = True
        self._wake({})

    async def _read(self) -> None:
        try:
            while self._next_read is not None:
                read, self._next_read = self._next_read, None
                wanted, self._wanted = self._wanted, defaultdict(set)
                try:
                    read.set_result(await self._reader.run(partial(status.read, wanted)))
                except BreakerError as error:
                    read.set_result(error)
        finally:
            self._reading = None

    async def _watch(self) -> None:
        try:
            while self._sleepers:
                fleet_ids = {fleet_id for fleet_id, _ in self._sleepers}
                try:
                    stamps = await self._reader.run(partial(status.stamps, fleet_ids))
                except BreakerError:
                    stamps = {}  # they read for themselves, and learn that the database is away
                self._wake(stamps)
                await asyncio.sleep(CHECK_SECONDS)
        finally:
            self._watching = None

    def _wake(self, stamps: dict[int, Stamps]) -> None:
        for (fleet_id, seen), alarms in self._sleepers.items():
            if stamps.get(fleet_id) != seen:
                for alarm in alarms:
                    alarm.set()
