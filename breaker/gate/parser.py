"""Parses large bodies off the event loop, so that a costly request slows only its own fleet."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar
from weakref import WeakValueDictionary

from breaker import gil
from breaker.gate.committer import overloaded

Parsed = TypeVar("Parsed")

THREADS = 3  # each may hold a whole unpacked body, so memory sets this
FLEET_WAITING_BYTES = 32 * 1024 * 1024
WAITING_BYTES = 48 * 1024 * 1024
SMALLEST_BYTES = 16 * 1024  # what a body weighs at least, which bounds how many can wait


class Parser:
    """A fleet has one body parsed at a time, so it takes one thread at most, and fleets take turns."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(THREADS, "gate-parser")
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._waiting_bytes: Counter[int] = Counter()

    async def run(self, fleet_id: int, size: int, parse: Callable[[], Parsed]) -> Parsed:
        with self._admitted(fleet_id, max(size, SMALLEST_BYTES)), gil.switching_often():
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
        try:
            yield
        finally:
            waiting -= Counter({fleet_id: size})
