"""Replays a fleet's last week in a process of its own, away from live decisions.

A quiet week is answered at once. For a busy one the answer is a Progress: ask again until it is Findings.
"""

import hashlib
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

import msgspec

from breaker.engine import clock
from breaker.engine.errors import Unavailable
from breaker.engine.parsing import parse_policy
from breaker.engine.policy.model import Policy
from breaker.store import fleets
from breaker.store.models import Fleet
from breaker.tuning import background
from breaker.tuning.background import Progress
from breaker.tuning.history import History
from breaker.tuning.replay import budgets_start
from breaker.tuning.worker import Findings, Order

DAYS = 7
MOST_ACTIONS = 1_000_000
MOST_AT_ONCE = 5000
TIMEOUT_SECONDS = 3600
READING_SHARE = 0.25  # of the time that a replay takes

_at_once = threading.Lock()


def try_draft(fleet: Fleet, draft: str) -> Findings | Progress:
    """What a draft policy would have stopped. Raises PolicyError for a draft with mistakes."""
    order = Order(draft, measure=False, start=_week_ago())
    return _ask(fleet, order, budgets_start(parse_policy(draft), order.start), question=draft)


def measure(fleet: Fleet) -> Findings | Progress:
    """The readings of the policy that is in force."""
    text = fleets.current_version(fleet).text
    return _ask(fleet, Order(text, measure=True), _week_ago(), question=_what_is_read(parse_policy(text)))


def _week_ago() -> clock.Instant:
    return clock.now() - DAYS * clock.DAY


def _what_is_read(policy: Policy) -> object:
    """What the readings depend on, for a cache key. Limits matter only if a rule counts tripped runs."""
    counted = [(rule.name, one.key, rule.min_actions) for one in policy.signals for rule in one.rules]
    counts_runs = any(rule.signal == "tripped_runs" for rule in policy.rules)
    limits = [(rule.limit, rule.effect) for rule in policy.rules if counts_runs and rule.per == "run"]
    return counted, limits, policy.grades, policy.prices, policy.default_cost


def _ask(fleet: Fleet, order: Order, start: clock.Instant, question: object) -> Findings | Progress:
    week = History(fleet, start, MOST_AT_ONCE)
    if not week.is_complete or week.count() > MOST_AT_ONCE:
        key = f"replay:{fleet.id}:{hashlib.sha256(msgspec.json.encode(question)).hexdigest()}"
        return background.follow(key, lambda tell: _replay(order, History(fleet, start, MOST_ACTIONS), tell))
    if not _at_once.acquire(blocking=False):
        return Progress(is_queued=True)
    try:
        return _replay(order, week, lambda share: None)
    finally:
        _at_once.release()


def _replay(order: Order, history: History, tell: Callable[[float], None]) -> Findings:
    pages = history.count_pages()
    with _worker() as (stdin, stdout):
        stdin.write(msgspec.json.encode(order) + b"\n")
        for done, page in enumerate(history.pages()):
            tell(READING_SHARE * done / max(pages, done + 1))
            stdin.write("".join(f"{text}\n" for text in page).encode())
        stdin.close()
        for line in stdout:
            news: float | Findings = msgspec.json.decode(line, type=float | Findings)
            if isinstance(news, Findings):
                return msgspec.structs.replace(news, is_complete=history.is_complete, at=history.opened_at)
            tell(READING_SHARE + (1 - READING_SHARE) * news)
    raise Unavailable("The replay failed or took too long. `breaker replay --fleet` runs it in a terminal.")


@contextmanager
def _worker() -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The pipes of a process that ends with the block, or at the timeout. If it dies, the block ends."""
    command = [sys.executable, "-P", "-m", "breaker.tuning.worker"]
    with (
        suppress(BrokenPipeError),
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process,
    ):
        assert process.stdin
        assert process.stdout
        deadline = threading.Timer(TIMEOUT_SECONDS, process.kill)
        deadline.daemon = True
        deadline.start()
        try:
            yield process.stdin, process.stdout
        finally:
            deadline.cancel()
            process.kill()
