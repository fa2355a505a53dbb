"""Parses large bodies off the event loop, so that a costly request slows only its own fleet."""

import asyncio
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar
from weakref import WeakValueDictionary

from breaker.gate.committer import overloaded

Parsed = TypeVar("Parsed")

THREADS = 3  # each may hold a whole unpacked body, so memory sets this
FLEET_WAITING_BYTES = 32 * 1024 * 1024
WAITING_BYTES = 48 * 1024 * 1024
SMALLEST_BYTES = 16 * 1024  # what a body weighs at least, which bounds how many can wait
# Other threads need the GIL back after each query and socket call. Python's usual 5 ms would add up.
SWITCH_SECONDS = 0.0002


class Parser:
    """A fleet has one body parsed at a time, so it takes one thread at most, and fleets take turns."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(THREADS, "gate-parser")
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._waiting_bytes: Counter[int] = Counter()
        self._usual_switch_seconds = sys.getswitchinterval()

    async def run(self, fleet_id: int, size: int, parse: Callable[[], Parsed]) -> Parsed:
        with self._admitted(fleet_id, max(size, SMALLEST_BYTES)):
            async with self._turns.setdefault(fleet_id, asyncio.Lock()):
                return await asyncio.wrap_future(self._threads.submit(parse))

    @contextmanager
    def _admitted(self, fleet_id: int, size: int) -> Iterator[None]:
        """When too much is waiting in all, only fleets with more than an equal share are refused."""
        waiting = self._waiting_bytes
        share = WAITING_BYTES // (len(waiting) + 1)
        if waiting[fleet_id] >= FLEET_WAITING_BYTES or (
            waiting.total() >= WAITING_BYTES and waiting[fleet_id] + size > share
        ):
            raise overloaded()
        waiting[fleet_id] += size
        sys.setswitchinterval(SWITCH_SECONDS)
        try:
            yield
        finally:
            waiting -= Counter({fleet_id: size})
            if not waiting:
                sys.setswitchinterval(self._usual_switch_seconds)
