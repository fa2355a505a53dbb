"""A run: one task, whichever agents work on it."""

import contextlib
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Self

from breaker_client import names
from breaker_client.asking import NearLimit
from breaker_client.errors import BreakerError, RunStopped, Stopped, find_stop
from breaker_client.interrupt import Interrupter, let_others_stop
from breaker_client.kills import KillCallback, Listener, detached

if TYPE_CHECKING:
    from breaker_client.action import Action
    from breaker_client.client import Breaker

_current: ContextVar["Run | None"] = ContextVar("breaker_run", default=None)
_implied: ContextVar[str | None] = ContextVar("breaker_implied_run", default=None)


def current_run() -> "Run | None":
    """The innermost `run` block around the caller."""
    return _current.get()


def inherited_id() -> str | None:
    """The run that the caller is part of: its block's, or else that of the action which it works for."""
    run = _current.get()
    return run.id if run else _implied.get()


@contextlib.contextmanager
def implying(run_id: str | None) -> Iterator[None]:
    """Helpers that an action starts outside any `run` block keep its run, and get no fresh allowance."""
    token = _implied.set(run_id)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # A generator can be closed from another context.
            _implied.reset(token)


class Run:
    """Made by `Breaker.run`. A stopped block stays stopped: no other tool or model can be tried in it."""

    def __init__(
        self,
        breaker: "Breaker",
        run_id: object,
        labels: Mapping[str, object] | None,
        on_kill: KillCallback | None,
    ) -> None:
        self._breaker = breaker
        self._parent = parent = current_run()
        self.id: str = names.clean("" if run_id is None else run_id) or breaker.run_id or uuid.uuid4().hex
        self.labels: dict[str, str] = {**(parent.labels if parent else {}), **names.clean_labels(labels)}
        # A helper's block inside the same run shares that run's stop and warnings.
        self._root: Run = parent._root if parent and parent.id == self.id else self
        self._stop: Stopped | None = None
        self._warnings: dict[tuple[str, str], NearLimit] = {}
        self._on_kill = on_kill
        self._interrupter: Interrupter | None = None
        # Reported when the block ends, for a framework that has no hook for a call that fails.
        self.unfinished: set[Action] = set()

    @property
    def stopped(self) -> Stopped | None:
        return self._root._stop

    @property
    def warnings(self) -> list[NearLimit]:
        """The limits that this run has come near, each with its latest figure."""
        return list(self._root._warnings.values())

    def check(self) -> None:
        """Raise `Stopped` if the run has been stopped or killed. It makes no request, so call it freely."""
        if stop := self.stopped:
            raise Stopped(*stop.args)

    def halt(self, stop: Stopped) -> None:
        self._root._stop = self._root._stop or stop

    def warn(self, warnings: Iterable[NearLimit]) -> None:
        self._root._warnings.update({(near.rule, near.subject): near for near in warnings})

    def __enter__(self) -> Self:
        labels = {**self._breaker.labels, **self.labels}
        subjects = names.subjects({"agent": self._breaker.agent, "run": self.id, "labels": labels})
        self._callback = detached(self._on_kill) if self._on_kill else None
        loop = self._interrupter.loop if self._interrupter else None
        self._listener = Listener(subjects, self._killed, loop)
        self._breaker.link.watcher.add(self._listener)
        self._token = _current.set(self)
        return self

    async def __aenter__(self) -> Self:
        self._interrupter = Interrupter()
        return self.__enter__()

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._breaker.link.watcher.remove(self._listener)
        with contextlib.suppress(ValueError):  # A generator can be closed from another context.
            _current.reset(self._token)
        killed = self._interrupter.close(error) if self._interrupter else None
        for action in list(self.unfinished):
            action.finish(killed or error or BreakerError("The run ended without a result for this action."))
        stop = find_stop(killed or error)
        if stop is None:
            return
        # Inside another run there may still be a framework that would swallow an Exception.
        kind = Stopped if self._parent else RunStopped
        if type(error) is not kind:
            raise kind(*stop.args) from error

    async def __aexit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        await let_others_stop(error)
        self.__exit__(_type, error, _traceback)

    def _killed(self, stop: Stopped) -> None:
        self.halt(stop)
        if self._callback:
            self._callback(stop)
        if self._interrupter:
            self._interrupter.interrupt(stop)
