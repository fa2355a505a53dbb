"""Group commit: all of a fleet's waiting requests share one transaction, and are answered after it."""

import asyncio
import time
from collections import deque
from typing import NamedTuple

from breaker.engine.answers import Answer
from breaker.engine.commands import Ask, Reports
from breaker.engine.errors import BreakerError, NotFound, Unavailable
from breaker.gate.callers import Caller, unknown_token
from breaker.gate.database import DatabaseThread
from breaker.store import ledger

# A turn ends at either, which keeps it short for other fleets and for a kill. A list costs less an action.
BATCH_REQUESTS = 128
BATCH_ACTIONS = 400
# In actions, so that a list of reports weighs what it holds.
FLEET_QUEUE_SIZE = 10_000
QUEUE_SIZE = 30_000

UNHEALTHY_SECONDS = 2


def overloaded() -> Unavailable:
    return Unavailable("The server has too much to decide. Try again shortly.", code="overloaded")


class Entry(NamedTuple):
    caller: Caller
    command: Ask | Reports
    weight: int
    answered: "asyncio.Future[Answer | BreakerError]"


class Committer:
    """Fleets take turns, so that a busy one cannot starve another."""

    def __init__(self) -> None:
        self._thread = DatabaseThread("gate-committer")
        self._queues: dict[int, deque[Entry]] = {}
        self._weights: dict[int, int] = {}
        self._weight = 0
        self._draining: asyncio.Task[None] | None = None
        self._failed_at = -float("inf")

    @property
    def healthy(self) -> bool:
        """False just after a failed commit: a full disk can still be read."""
        return time.monotonic() - self._failed_at > UNHEALTHY_SECONDS

    async def submit(self, caller: Caller, command: Ask | Reports) -> Answer:
        fleet_id = caller.fleet_id
        weight = max(len(command.items), 1) if isinstance(command, Reports) else 1
        waiting = self._weights.get(fleet_id, 0) + weight
        if waiting > FLEET_QUEUE_SIZE or self._weight + weight > QUEUE_SIZE:
            raise overloaded()
        entry = Entry(caller, command, weight, asyncio.get_running_loop().create_future())
        if fleet_id not in self._queues:
            self._queues[fleet_id] = deque()
        self._queues[fleet_id].append(entry)
        self._weights[fleet_id] = waiting
        self._weight += weight
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())
        answer = await entry.answered
        if isinstance(answer, BreakerError):
            raise answer.with_traceback(None)
        return answer

    async def _drain(self) -> None:
        try:
            while self._queues:
                batch = Batch(self._next_turn())
                try:
                    answers = await self._thread.run(batch.commit, batch.is_repeatable)
                    self._failed_at = -float("inf")
                except BreakerError as error:
                    answers = [error] * len(batch.entries)
                    self._failed_at = time.monotonic()
                for entry, answer in zip(batch.entries, answers, strict=True):
                    if not entry.answered.cancelled():
                        entry.answered.set_result(answer)
        finally:
            self._draining = None

    def _next_turn(self) -> list[Entry]:
        fleet_id = next(iter(self._queues))
        queue = self._queues.pop(fleet_id)
        entries: list[Entry] = []
        weight = 0
        while queue and weight < BATCH_ACTIONS and len(entries) < BATCH_REQUESTS:
            entries.append(queue.popleft())
            weight += entries[-1].weight
        self._weight -= weight
        if queue:
            self._queues[fleet_id] = queue  # at the back
            self._weights[fleet_id] -= weight
        else:
            del self._weights[fleet_id]
        return entries


class Batch:
    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.begun = False

    def is_repeatable(self) -> bool:
        """Once it has begun, a failure may hide a commit."""
        return not self.begun

    def commit(self) -> list[Answer | BreakerError]:
        caller = self.entries[0].caller
        try:
            with ledger.locked(caller.fleet) as fleet:
                self.begun = True
                same_fleet = fleet.head.id == caller.fleet_id
                admitted = [
                    same_fleet and not entry.caller.is_revoked(fleet.kill_cache) for entry in self.entries
                ]
                commands = [entry.command for entry, ok in zip(self.entries, admitted, strict=True) if ok]
                answers = iter(fleet.apply(commands))
        except NotFound:
            return [unknown_token() for _ in self.entries]
        return [next(answers) if ok else unknown_token() for ok in admitted]
