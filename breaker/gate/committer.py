"""Group commit: waiting requests share one transaction, and are answered after it."""

import asyncio
import secrets
import time
from collections import deque
from itertools import takewhile

from django.core.cache import cache
from msgspec import Struct

from breaker.engine.answers import Answer
from breaker.engine.commands import AgentCommand, Asks, Links, Reports
from breaker.engine.errors import BreakerError, Unavailable
from breaker.gate import database, token_labels
from breaker.gate.batch import Batch
from breaker.gate.callers import Caller
from breaker.gate.database import Runner
from breaker.gate.decider import Decider
from breaker.gate.entries import Entry
from breaker.store import ledger

# A turn ends at either, which keeps it short for other fleets and for a kill. A list costs less an action.
BATCH_REQUESTS = 128
BATCH_ACTIONS = 400
# In actions, so that a list of reports weighs what it holds.
FLEET_QUEUE_SIZE = 10_000
QUEUE_SIZE = 30_000
# A locked fleet is tried again after a tenth of the time that it has waited, within these bounds.
SHORTEST_RETRY_SECONDS = 0.002
LONGEST_RETRY_SECONDS = 0.25
PROBE_BYTES = 64 * 1024  # about what a commit writes


def overloaded() -> Unavailable:
    return Unavailable("The server has too much to decide. Try again shortly.", code="overloaded")


def _locked() -> Unavailable:
    return Unavailable("Another server is keeping this fleet locked, so the answer is no. Try again shortly.")


def _write_probe() -> None:
    cache.set("healthz", secrets.token_hex(PROBE_BYTES // 2))


class Waiting(Struct):
    entry: Entry
    weight: int
    queued_at: float
    answered: "asyncio.Future[Answer | BreakerError]"


class Queue:
    """One fleet's unanswered requests, oldest first."""

    def __init__(self) -> None:
        self.waiting: deque[Waiting] = deque()
        self.weight = 0

    def next_turn(self) -> tuple[list[Entry], int]:
        """The requests of its next turn, which stay queued until they are answered, and their weight."""
        entries: list[Entry] = []
        weight = 0
        for one in self.waiting:
            if weight >= BATCH_ACTIONS or len(entries) >= BATCH_REQUESTS:
                break
            entries.append(one.entry)
            weight += one.weight
        return entries, weight


class Committer:
    """Fleets take turns, so that a busy one cannot starve another. Quiet ones share a turn.

    The main thread never waits for a fleet's lock. A fleet that another server has locked queues for it on a
    second thread, which is fair between busy servers; while that thread is taken, it is retried on a timer.
    """

    def __init__(self, decider: Decider) -> None:
        self._decider = decider
        self._queues: dict[str, Queue] = {}
        self._ready: deque[str] = deque()  # the fleets that are neither being decided nor locked
        self._weight = 0
        self._draining: asyncio.Task[None] | None = None
        self._waiting: asyncio.Task[None] | None = None
        self._failing = False

    async def submit(self, caller: Caller, command: AgentCommand) -> Answer:
        if caller.token.labels and not isinstance(command, Links):
            token_labels.pin(command, caller.token.labels)
        weight = max(len(command.items), 1) if isinstance(command, Reports | Asks) else 1
        queue = self._queues.get(caller.fleet)
        if not self._has_room((queue.weight if queue else 0) + weight, weight):
            raise overloaded()
        if queue is None:
            queue = self._queues[caller.fleet] = Queue()
            self._make_ready(caller.fleet)
        entry = Entry(caller.fleet_id, caller.token.id, command)
        waiting = Waiting(entry, weight, time.monotonic(), asyncio.get_running_loop().create_future())
        queue.waiting.append(waiting)
        queue.weight += weight
        self._weight += weight
        answer = await waiting.answered
        if isinstance(answer, BreakerError):
            raise answer.with_traceback(None)
        return answer

    async def check(self) -> None:
        """After a failed commit, raises until a write succeeds: a full or read-only database still reads."""
        if self._failing:
            await self._decider.commits.run(_write_probe)
            self._failing = False

    def _has_room(self, fleet_weight: int, added: int) -> bool:
        """When all queues together are full, only fleets with more than an equal share are refused."""
        if self._weight + added <= QUEUE_SIZE:
            return fleet_weight <= FLEET_QUEUE_SIZE
        return fleet_weight <= min(QUEUE_SIZE // (len(self._queues) + 1), FLEET_QUEUE_SIZE)

    def _make_ready(self, fleet: str) -> None:
        self._ready.append(fleet)
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        try:
            while self._ready:
                await self._commit(self._decider.commits, Batch(self._next_turn()))
        finally:
            self._draining = None

    def _next_turn(self) -> dict[str, list[Entry]]:
        """The next fleet, and those after it for as long as they fit."""
        turn: dict[str, list[Entry]] = {}
        requests = actions = 0
        while self._ready:
            entries, weight = self._queues[self._ready[0]].next_turn()
            requests, actions = requests + len(entries), actions + weight
            if turn and (requests > BATCH_REQUESTS or actions > BATCH_ACTIONS):
                break
            turn[self._ready.popleft()] = entries
        return turn

    async def _commit(self, thread: Runner, batch: Batch) -> None:
        try:
            answers = await thread.run(batch.commit, batch.is_repeatable)
            self._failing = False
        except BreakerError as error:
            answers = {fleet: [error] * len(entries) for fleet, entries in batch.entries.items()}
            self._failing = True
        for fleet in batch.entries:
            if fleet not in answers:
                self._retry_locked(fleet)
            elif self._answer(fleet, answers[fleet]):
                self._make_ready(fleet)

    def _answer(self, fleet: str, answers: ledger.Answers) -> bool:
        """Answer the fleet's oldest requests, and say whether it has more."""
        queue = self._queues[fleet]
        for answer in answers:
            waiting = queue.waiting.popleft()
            queue.weight -= waiting.weight
            self._weight -= waiting.weight
            if not waiting.answered.cancelled():
                waiting.answered.set_result(answer)
        if not queue.waiting:
            del self._queues[fleet]
        return bool(queue.waiting)

    def _retry_locked(self, fleet: str) -> None:
        queue, now = self._queues[fleet], time.monotonic()
        overdue = takewhile(lambda one: now - one.queued_at > database.PATIENCE_SECONDS, queue.waiting)
        if not self._answer(fleet, [_locked() for _ in overdue]):
            return
        if self._waiting is None or self._waiting.done():
            batch = Batch({fleet: queue.next_turn()[0]}, wait=True)
            self._waiting = asyncio.create_task(self._commit(self._decider.lock_waits, batch))
        else:
            delay = (now - queue.waiting[0].queued_at) / 10
            delay = min(max(delay, SHORTEST_RETRY_SECONDS), LONGEST_RETRY_SECONDS)
            asyncio.get_running_loop().call_later(delay, self._make_ready, fleet)
