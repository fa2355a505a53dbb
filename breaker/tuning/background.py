"""Replays that outlast a request. Their state is in the shared cache, so any server process can tell it.

One runs for as long as somebody keeps asking for it. If its server goes away, a later ask starts it again.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

import msgspec
from django.core.cache import cache
from django.db import Error as DatabaseError
from django.db import connection

from breaker.engine.errors import Unavailable
from breaker.tuning.worker import Findings

logger = logging.getLogger(__name__)

MOST_RUNNING = 2  # in one server process
NEWS_SECONDS = 2
WANTED_SECONDS = 30  # after the last ask
PROGRESS_SECONDS = 60  # with no news for this long, a replay is taken for lost
FINDINGS_SECONDS = 900
FAILURE_SECONDS = 15

Job: TypeAlias = Callable[[Callable[[float], None]], Findings]  # it calls back with the share that is done

_turns = threading.BoundedSemaphore(MOST_RUNNING)


class Progress(msgspec.Struct, tag=True):
    percent: int = 0
    is_queued: bool = False  # behind other replays


class Failure(msgspec.Struct, tag=True):
    detail: str


class Abandoned(Exception):
    pass


def follow(key: str, job: Job) -> Findings | Progress:
    """The findings or progress of this key's job, started if need be. Raises Unavailable if it failed."""
    stored = cache.get(key)
    state: Findings | Progress | Failure | None = msgspec.convert(
        stored, Findings | Progress | Failure | None
    )
    if isinstance(state, Failure):
        raise Unavailable(state.detail)
    if not isinstance(state, Findings):
        cache.set(f"{key}:wanted", True, WANTED_SECONDS)
    if state:
        return state
    if cache.add(key, msgspec.to_builtins(Progress()), PROGRESS_SECONDS):  # unless another ask was quicker
        if not _turns.acquire(blocking=False):
            cache.delete(key)
            return Progress(is_queued=True)
        threading.Thread(target=_take_turn, args=(key, job), name="backtest", daemon=True).start()
    return Progress()


def _take_turn(key: str, job: Job) -> None:
    try:
        _run(key, job)
    except Exception:
        logger.exception("A backtest failed.")
        with suppress(DatabaseError):
            _store(key, Failure("The replay failed. The server's log says why."), FAILURE_SECONDS)
    finally:
        _turns.release()
        connection.close()


def _run(key: str, job: Job) -> None:
    told_at = time.monotonic()

    def tell(share: float) -> None:
        nonlocal told_at
        if time.monotonic() - told_at >= NEWS_SECONDS:
            if not cache.get(f"{key}:wanted"):
                raise Abandoned
            _store(key, Progress(int(share * 100)), PROGRESS_SECONDS)
            told_at = time.monotonic()

    try:
        _store(key, job(tell), FINDINGS_SECONDS)
    except Abandoned:
        cache.delete(key)
    except Unavailable as error:
        _store(key, Failure(error.detail), FAILURE_SECONDS)


def _store(key: str, state: Findings | Progress | Failure, seconds: int) -> None:
    cache.set(key, msgspec.to_builtins(state), seconds)
