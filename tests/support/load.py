"""Agents that keep working through a fault, and remember exactly what they were told."""

import itertools
import json
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from http.client import HTTPException

from tests.support.waiting import eventually

BUDGET = "name: budget, signal: spend, per: fleet, limit: 1000000000"  # counts it all, and stops nothing
UNREACHABLE = "unreachable"


class Traffic:
    """Each agent asks for 1 USD and reports it, resending under the same id until it has an answer."""

    def __init__(self, *fleets, agents=8):
        self.fleets, self.agents = fleets, agents
        self.asks = []  # (when the ask was sent, its answer)
        self.settled = []
        self.seen = []  # every status, and UNREACHABLE
        self._ending = threading.Event()
        self._abandoned = False

    def __enter__(self):
        self._pool = ThreadPoolExecutor(self.agents)
        fleets = itertools.islice(itertools.cycle(self.fleets), self.agents)
        self._work = [self._pool.submit(self._keep_working, fleet) for fleet in fleets]
        return self

    def __exit__(self, failure, *_):
        self._abandoned = failure is not None
        self.finish()

    def finish(self):
        """Let every agent end the action that it is on."""
        self._ending.set()
        self._pool.shutdown()
        if not self._abandoned:
            self._raise_failures()

    def wait_for(self, status, times=20):
        """Wait until this status has been seen so many more times."""
        start = len(self.seen)
        eventually(lambda: self._raise_failures() or self.seen[start:].count(status) >= times)

    def statuses_since(self, moment):
        return {answer.status for sent_at, answer in list(self.asks) if sent_at > moment}

    @property
    def permits(self):
        return [answer.id for _, answer in self.asks if answer.status == 200]

    def assert_books_match(self, rule="budget"):
        """Every permit that an agent was given is booked once, and nothing else is."""
        (meter,) = self.fleets[0].list("meters", rule=rule)
        assert self.permits and Counter(self.settled) == Counter(self.permits)
        assert Decimal(meter["used"]) == len(self.permits)
        assert set(self.seen) <= {200, 423, 429, 503, UNREACHABLE}
        self.fleets[0].server.cli("audit", "verify")

    def _keep_working(self, fleet):
        while not self._ending.is_set():
            permit_id = uuid.uuid4().hex
            sent_at, answer = self._insist(fleet.ask, id=permit_id, cost=1)
            self.asks.append((sent_at, answer))
            if answer.status == 200:
                _, receipt = self._insist(fleet.settle, answer, cost=1)
                assert receipt.expect(200).unknown == [], "a permit was given, and then forgotten"
                self.settled.append(permit_id)

    def _insist(self, send, *args, **fields):
        def answered():
            if self._abandoned:
                raise RuntimeError("the test has failed")
            sent_at = time.monotonic()
            try:
                answer = send(*args, **fields)
            except (OSError, HTTPException):
                self.seen.append(UNREACHABLE)
                return None
            self.seen.append(answer.status)
            return None if answer.status == 503 else (sent_at, answer)

        return eventually(answered, seconds=120)

    def _raise_failures(self):
        for work in self._work:
            if work.done():
                work.result()


class Flood:
    """Senders of long lists of reports, 1 USD each: together, more than a fleet's queue holds."""

    SENDERS = 14
    BODY = json.dumps([{"agent": "flood", "action": "work", "cost": 1}] * 1000).encode()

    def __init__(self, fleet):
        self.fleet = fleet
        self.taken, self.shed = [], []
        self._ending = threading.Event()

    def __enter__(self):
        self._pool = ThreadPoolExecutor(self.SENDERS)
        self._work = [self._pool.submit(self._keep_sending) for _ in range(self.SENDERS)]
        return self

    def __exit__(self, *_):
        self._ending.set()
        self._pool.shutdown()
        for work in self._work:
            work.result()

    def wait_until_shed(self):
        eventually(lambda: self.shed)

    def _keep_sending(self):
        while not self._ending.is_set():
            answer = self.fleet.post("reports", self.BODY).expect(200, 503)
            (self.taken if answer.status == 200 else self.shed).append(answer)
            if answer.status == 503:
                self._ending.wait(int(answer.headers["Retry-After"]))
