"""A run: one task, whichever agents work on it."""

import contextlib
import os
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, Protocol, Self

from breaker_client import _names as names
from breaker_client._asking import NearLimit
from breaker_client._cleanup import Cleanup, KillCallback, wait_for_cleanups
from breaker_client._content import describe
from breaker_client._errors import BreakerError, RunStopped, Stopped, find_stop
from breaker_client._interrupt import Interrupter, yield_if_cancelled
from breaker_client._kills import Listener
from breaker_client._settings import Settings

_current: ContextVar["Run | None"] = ContextVar("breaker_run", default=None)
_action_run_id: ContextVar[str | None] = ContextVar("breaker_action_run_id", default=None)


def current_run() -> "Run | None":
    """The innermost `run` block around the caller."""
    return _current.get()


def inherited_id() -> str | None:
    """The run that the caller is part of: its block's, or else that of the action which it works for."""
    run = _current.get()
    return run.id if run else _action_run_id.get()


def inherited_fields(settings: Settings) -> dict[str, Any]:
    """The agent, run and labels that an action or anomaly gets from where it happens."""
    run = _current.get()
    return {
        "agent": settings.agent,
        "run": inherited_id() or settings._default_run,
        "labels": settings._labels | (run.labels if run else {}),
    }


@contextlib.contextmanager
def using_run_id(run_id: str | None) -> Iterator[None]:
    """Puts actions that start inside another action, outside any `run` block, in the same run."""
    if run_id == inherited_id():  # Set needlessly in a generator, it would outlive the block around it.
        yield
        return
    token = _action_run_id.set(run_id)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # A generator can be closed from another context.
            _action_run_id.reset(token)


class Finishable(Protocol):
    """What a run needs of an action."""

    def finish(self, error: BaseException | None = None) -> None: ...


class Run:
    """Made by `Breaker.run`. A stopped block stays stopped: no other tool or model can be tried in it."""

    def __init__(
        self,
        settings: Settings,
        run_id: object,
        labels: Mapping[str, object] | None,
        on_kill: KillCallback | None,
        turn: str | int | None,
    ) -> None:
        self._settings = settings
        self._parent = parent = current_run()
        self.id: str = names.optional(run_id) or inherited_id() or settings._default_run or uuid.uuid4().hex
        self.labels: dict[str, str] = {**(parent.labels if parent else {}), **names.clean_labels(labels)}
        # A helper's block inside the same run shares that run's stop and warnings.
        self._root: Run = parent._root if parent and parent.id == self.id else self
        self.turn = turn  # Set it when the person's next message arrives.
        self._stop: Stopped | None = None
        self._warnings: dict[tuple[str, str], NearLimit] = {}
        self._cleanups = [Cleanup(on_kill)] if on_kill else []
        self._interrupter: Interrupter | None = None
        self._open_in: int | None = None  # The process that is inside the block.
        self._entered, self._cleanups_started = threading.Lock(), threading.Lock()
        self._in_flight: dict[Finishable, Listener] = {}
        # Reported when the block ends, for a framework that has no hook for a call that fails.
        self._unfinished: set[Finishable] = set()

    @property
    def stopped(self) -> Stopped | None:
        """The stop that has ended this run, if one has."""
        return self._root._stop

    @property
    def warnings(self) -> list[NearLimit]:
        """The limits that this run has come near, each with its latest figure."""
        return list(self._root._warnings.values())

    def check(self) -> None:
        """Raise `Stopped` if the run has been stopped or killed. It makes no request, so call it freely."""
        if stop := self.stopped:
            raise Stopped(*stop.args)

    def __enter__(self) -> Self:
        return self._enter(None)

    async def __aenter__(self) -> Self:
        return self._enter(Interrupter())

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._open_in = None
        watcher = self._settings._connection.watcher
        for listener in (self._listener, *self._in_flight.copy().values()):
            watcher.remove(listener)
        with contextlib.suppress(ValueError):  # A generator can be closed from another context.
            _current.reset(self._token)
        killed = self._interrupter.leave(error) if self._interrupter else None
        self._finish_unfinished(killed or error)
        stop = find_stop(killed or error)
        if stop is None:
            return
        # Inside another run there may still be a framework that would swallow an Exception.
        kind = Stopped if self._is_enclosed() else RunStopped
        if type(error) is not kind:
            raise kind(*stop.args) from error

    async def __aexit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        await yield_if_cancelled(error)
        try:
            self.__exit__(_type, error, _traceback)
        finally:
            if self.stopped and not isinstance(error, GeneratorExit):
                await wait_for_cleanups([*self._cleanups, *self._settings._cleanups.values()])

    def _enter(self, interrupter: Interrupter | None) -> Self:
        if not self._entered.acquire(blocking=False):
            raise RuntimeError("A run block is entered once. Call breaker.run() again with the same id.")
        labels = {**self._settings._labels, **self.labels}
        subjects = names.subjects({"agent": self._settings.agent, "run": self.id, "labels": labels})
        if interrupter:
            interrupter.__enter__()
        self._interrupter, self._open_in = interrupter, os.getpid()
        self._listener = Listener(subjects, self._killed, interrupter.loop if interrupter else None)
        self._settings._connection.watcher.add(self._listener)
        self._token = _current.set(self)
        return self

    def _named_turn(self) -> str | None:
        """The turn that was set on this block, or on one around it in the same run."""
        inherited = self._parent._named_turn() if self._parent and self._root is not self else None
        return names.optional(self.turn) or inherited

    def _finish_unfinished(self, error: BaseException | None) -> None:
        unfinished = self._unfinished.copy()
        if len(unfinished) > 1 and isinstance(error, Exception) and not find_stop(error):
            # A provider's refusal makes a call free, but there is no telling which of them it refused.
            error = BreakerError(f"The run ended with {describe(error)}")
        for action in unfinished:
            action.finish(error or BreakerError("The run ended without a result for this action."))

    def _is_enclosed(self) -> bool:
        """Forked workers and tasks that outlive a block inherit it, but are not inside it."""
        parent = self._parent
        return parent is not None and (parent._open_in == os.getpid() or parent._is_enclosed())

    def _began(self, action: Finishable, subjects: frozenset[str], warnings: Iterable[NearLimit]) -> None:
        """While an action is in flight, a kill of any of its subjects is a kill of the block."""
        self._root._warnings.update({(near.rule, near.subject): near for near in warnings})
        if self._open_in == os.getpid():
            subjects -= self._listener.subjects
            self._in_flight[action] = listener = Listener(subjects, self._killed, self._listener.loop)
            self._settings._connection.watcher.add(listener)

    def _ended(self, action: Finishable) -> None:
        self._unfinished.discard(action)
        if listener := self._in_flight.pop(action, None):
            self._settings._connection.watcher.remove(listener)

    def _mark_stopped(self, stop: Stopped) -> None:
        self._root._stop = self._root._stop or stop

    def _killed(self, stop: Stopped) -> None:
        self._mark_stopped(stop)
        if self._interrupter:
            self._interrupter.interrupt(stop)
        if self._cleanups_started.acquire(blocking=False):
            for cleanup in self._cleanups:
                cleanup.start(stop)
