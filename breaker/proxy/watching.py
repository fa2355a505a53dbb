"""Ends requests in flight when a kill covers them, their token is revoked, or their agent hangs up."""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial

from breaker.engine.errors import Unavailable
from breaker.gate.callers import Caller, unknown_token
from breaker.gate.http import Request
from breaker.gate.views import Services
from breaker.proxy.problems import ClientGone, Problem
from breaker.store.ledger import status
from breaker.store.ledger.status import Status

RETRY_SECONDS = 0.25
LINGER_SECONDS = 2  # so that an agent's next call finds its fleet still watched
SHUTDOWN_SECONDS = 1  # for calls to finish. The rest are ended and booked before the worker is killed.


class Watch:
    """One request's interruptions. They land only inside `interruptible`, so never in a commit."""

    def __init__(self, kill_watcher: "KillWatcher", request: Request | None, caller: Caller) -> None:
        self.caller = caller
        self.cause: Problem | ClientGone | None = None
        self._kill_watcher = kill_watcher
        self._request = request
        self._timeout: asyncio.Timeout | None = None
        self._listener: asyncio.Task[None] | None = None

    @contextmanager
    def kills(self, subjects: Collection[str]) -> Iterator[None]:
        """Within this, a kill of any of the subjects interrupts the request."""
        fleet = self._kill_watcher.of(self.caller.fleet_id)
        outer = fleet.requests.get(self)
        fleet.add(self, subjects if outer is None else {*outer, *subjects})
        try:
            yield
        finally:
            if outer is None:
                del fleet.requests[self]
            else:
                fleet.requests[self] = outer

    def check(self) -> None:
        """Raises the cause of an interruption that has come."""
        if self.cause:
            raise self.cause

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        """Raises the interruption's cause. The request's body must have been read."""
        self.check()
        if self._request and self._listener is None:
            self._listener = asyncio.create_task(self._listen(self._request))
        try:
            async with asyncio.timeout(None) as self._timeout:
                yield
        except TimeoutError:
            if self.cause is None:
                raise
            raise self.cause from None
        finally:
            self._timeout = None

    def interrupt(self, cause: Problem | ClientGone) -> None:
        if self.cause is None:
            self.cause = cause
            if self._timeout:
                self._timeout.reschedule(0)

    def close(self) -> None:
        if self._listener:
            self._listener.cancel()
        self.cause = None  # its traceback would keep the whole request alive until a collection

    async def _listen(self, request: Request) -> None:
        await request.disconnected()
        self.interrupt(ClientGone())


class KillWatcher:
    """However many requests a fleet has in flight, one task reads its kills, and only when they change."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._fleets: dict[int, _Fleet] = {}

    def of(self, fleet_id: int) -> "_Fleet":
        if fleet_id not in self._fleets:
            fleet = self._fleets[fleet_id] = _Fleet()
            fleet.task = asyncio.create_task(self._watch(fleet_id, fleet))
        return self._fleets[fleet_id]

    async def _watch(self, fleet_id: int, fleet: "_Fleet") -> None:
        watcher = self._services.watcher
        try:
            while fleet.requests and not watcher.closing:
                fleet.alarm.clear()
                if seen := await self._check(fleet_id, fleet):
                    with suppress(TimeoutError):
                        async with asyncio.timeout(LINGER_SECONDS):
                            await watcher.sleep(fleet_id, seen.stamps, fleet.alarm)
                else:
                    await asyncio.sleep(RETRY_SECONDS)
            if fleet.requests:
                await asyncio.sleep(SHUTDOWN_SECONDS)
                for watch in fleet.requests:
                    watch.interrupt(Problem(502, "The proxy is shutting down."))
        finally:
            del self._fleets[fleet_id]

    async def _check(self, fleet_id: int, fleet: "_Fleet") -> Status | None:
        """Judges only requests that are older than the read: a newer one may follow the kill's release."""
        earlier = list(fleet.requests.items())
        try:
            found = await self._services.reader.run(partial(status.read, {fleet_id: ()}))
        except Unavailable:
            return None
        seen = fleet.seen = found.get(fleet_id)
        for watch, subjects in earlier:
            if watch in fleet.requests and (problem := _ending(seen, watch.caller, subjects)):
                watch.interrupt(problem)
        if any(not watch.cause and _ending(seen, watch.caller, own) for watch, own in fleet.requests.items()):
            fleet.alarm.set()
        return seen


class _Fleet:
    def __init__(self) -> None:
        self.requests: dict[Watch, Collection[str]] = {}  # with the subjects of each
        self.seen: Status | None = None
        self.alarm = asyncio.Event()
        self.task: asyncio.Task[None] | None = None

    def add(self, watch: Watch, subjects: Collection[str]) -> None:
        """A kill may have been seen between the request's permit and now."""
        self.requests[watch] = subjects
        if self.seen and _ending(self.seen, watch.caller, subjects):
            self.alarm.set()


def _ending(fleet: Status | None, caller: Caller, subjects: Collection[str]) -> Problem | None:
    if fleet is None or caller.is_revoked(fleet.kill_cache):
        return Problem.of_error(unknown_token())
    if fleet.kills.keys().isdisjoint(subjects):
        return None
    return Problem.of_refusal(fleet.stops(subjects)[0])
