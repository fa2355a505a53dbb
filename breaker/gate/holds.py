"""Asks that stay open while they are held. However many wait, they share one small query at each check."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Protocol

from breaker.engine.answers import Permit, Refusal
from breaker.engine.commands import Ask
from breaker.engine.errors import BreakerError
from breaker.gate.callers import Caller
from breaker.gate.committer import Committer
from breaker.gate.database import DatabaseThread
from breaker.gate.watcher import Watcher
from breaker.store.ledger import holds, status
from breaker.store.ledger.status import Stamps

CHECK_SECONDS = 0.1


async def ask_and_wait(gate: "Deciding", caller: Caller, ask: Ask, wait_seconds: float) -> Permit | Refusal:
    """Decides the ask, and waits while it is held. Cancel it if nobody awaits the answer any more."""
    answer = await gate.committer.submit(caller, ask)
    assert isinstance(answer, Permit | Refusal)
    if wait_seconds and isinstance(answer, Refusal):
        return await wait_out(gate, caller, ask, answer, wait_seconds)
    return answer


async def wait_out(
    gate: "Deciding", caller: Caller, ask: Ask, refusal: Refusal, wait_seconds: float
) -> Permit | Refusal:
    """Asks again whenever the refusal's hold may have ended, and gives the last answer."""
    deadline = asyncio.get_running_loop().time() + wait_seconds
    answer: Permit | Refusal = refusal
    while isinstance(answer, Refusal) and answer.reason == "held" and answer.hold:
        if not await gate.held_asks.wait(caller, answer.hold, deadline):
            break
        answer = await ask_and_wait(gate, caller, ask, 0)
    return answer


class Deciding(Protocol):
    """The parts of the gate's `Services` that an ask needs."""

    committer: Committer
    held_asks: "HeldAsks"


class Waiter(NamedTuple):
    caller: Caller
    hold: str


class HeldAsks:
    def __init__(self, reader: DatabaseThread, watcher: Watcher) -> None:
        self._reader = reader
        self._watcher = watcher
        self._waiters: dict[asyncio.Future[bool], Waiter] = {}
        self._unchecked: set[asyncio.Future[bool]] = set()
        self._seen: dict[int, Stamps | None] = {}  # by fleet: what its other waiters were checked against
        self._watching: asyncio.Task[None] | None = None

    async def wait(self, caller: Caller, hold: str, deadline: float) -> bool:
        """True once asking again would get another answer. False at the deadline, or if the server stops."""
        changed: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiters[changed] = Waiter(caller, hold)
        self._unchecked.add(changed)
        self._seen.setdefault(caller.fleet_id, None)
        if self._watching is None:
            self._watching = asyncio.create_task(self._watch())
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    return await changed
            return False
        finally:
            del self._waiters[changed]
            self._unchecked.discard(changed)

    async def _watch(self) -> None:
        try:
            while self._waiters:
                await asyncio.sleep(CHECK_SECONDS)
                try:
                    await self._check()
                except BreakerError:  # by asking, they learn for themselves that the database is away
                    _wake(self._waiters, ask_again=True)
                if self._watcher.closing:
                    _wake(self._waiters, ask_again=False)
        finally:
            self._watching = None
            self._seen.clear()

    async def _check(self) -> None:
        """Looks at newcomers, and at the others only if their fleet's stops or holds have changed."""
        stamps = await self._reader.run(partial(status.stamps, list(self._seen)))
        stale = {fleet_id for fleet_id, seen in self._seen.items() if seen != stamps.get(fleet_id)}
        self._seen = {fleet_id: stamps.get(fleet_id) for fleet_id in self._seen}
        due = {
            changed: self._waiters[changed]
            for changed in (self._waiters if stale else self._unchecked)
            if changed in self._unchecked or self._waiters[changed].caller.fleet_id in stale
        }
        self._unchecked.clear()
        if due:
            _wake(await self._reader.run(partial(_ended, due)), ask_again=True)


def _ended(due: Mapping[asyncio.Future[bool], Waiter]) -> list[asyncio.Future[bool]]:
    """Those whose hold is decided, whose action is stopped, or whose token is revoked."""
    wanted: dict[int, set[str]] = defaultdict(set)
    for caller, hold in due.values():
        wanted[caller.fleet_id].add(hold)
    subjects = {fleet_id: holds.subjects_of_waiting(fleet_id, ids) for fleet_id, ids in wanted.items()}
    found = status.read({fleet_id: set().union(*names.values()) for fleet_id, names in subjects.items()})

    def still_waits(caller: Caller, hold: str) -> bool:
        fleet, names = found.get(caller.fleet_id), subjects[caller.fleet_id].get(hold)
        return bool(fleet and names and not fleet.stops(names) and not caller.is_revoked(fleet.kill_cache))

    return [changed for changed, waiter in due.items() if not still_waits(*waiter)]


def _wake(waiters: Collection[asyncio.Future[bool]], *, ask_again: bool) -> None:
    for changed in waiters:
        if not changed.done():
            changed.set_result(ask_again)
