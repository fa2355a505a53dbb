"""An action: ask, let the caller work, report."""

import logging
import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import UTC, datetime
from types import TracebackType
from typing import Any, NoReturn, Self

from breaker_client import _names as names
from breaker_client._asking import Ask, NearLimit, Permit
from breaker_client._content import describe, pack
from breaker_client._errors import Rejected, Stopped, TimedOut, find_stop
from breaker_client._fields import ActionOptions, Quantity, ask_fields, real_usage
from breaker_client._interrupt import Interrupter, yield_if_cancelled
from breaker_client._kills import Listener
from breaker_client._outcomes import Outcome, classify
from breaker_client._run import current_run, inherited_fields, using_run_id
from breaker_client._settings import Settings

OBSERVE_MODE_NOTICE = (
    "This fleet's policy only observes, but the agent still stops if the Breaker server is away."
    " To keep it going then, use Breaker(fail_open=True), or --fail-open on the command line."
)

log = logging.getLogger("breaker_client")


class Action:
    """Made by `Breaker.action`. Set what you learn on it inside the block; it is reported at the end."""

    # With slots, a mistyped `action.cots = 5` is an error instead of a free action.
    __slots__ = (  # noqa: RUF023
        "result", "error", "outcome", "cost", "tokens", "amounts", "usage", "id", "warnings", "note", "probe",
        "_block", "_conversation", "_fields", "_permit", "_pid", "_reported", "_run", "_settings", "_timeout",
        "__weakref__",
    )  # fmt: skip

    def __init__(self, settings: Settings, name: str, options: ActionOptions) -> None:
        self.result: object = None
        self.error: object = None
        self.outcome: Outcome | None = None
        self.cost: Quantity | None = None
        self.tokens: int | None = None
        self.amounts: Mapping[str, Quantity] | None = None
        self.usage: object = None
        self.id: str | None = None
        self.warnings: tuple[NearLimit, ...] = ()
        self.note: str | None = None
        self.probe = False
        self._settings = settings
        self._run = current_run()
        self._timeout = options.get("timeout")
        self._fields = ask_fields(
            name, options, inherited_fields(settings), digests_only=settings._digests_only
        )
        self._reported = threading.Lock()

    def reject(self, why: str) -> NoReturn:
        """Turn a hand-off down. The sender gets `Rejected`, and the server the explanation."""
        raise Rejected(why)

    def start(self) -> Self:
        """Ask, for code that cannot use a `with` block. Call `finish` when the work has ended."""
        with self._asking() as ask:
            return self._accept_permit(ask.blocking())

    async def astart(self) -> Self:
        """`start`, without blocking the event loop."""
        with self._asking() as ask:
            return self._accept_permit(await ask.awaiting())

    def finish(self, error: BaseException | None = None) -> None:
        """Queue the report, the first time it is called. It never raises."""
        # A forked child unwinds its parent's blocks as it exits, and a finalizing Python has no threads left.
        if self.id is None or self._pid != os.getpid() or sys.is_finalizing():
            return
        if not self._reported.acquire(blocking=False):
            return
        self._conversation.open_tools.discard(self)
        if self._run:
            self._run._ended(self)
        try:
            self._settings._connection.outbox.put(self._report(error))
        except Exception:
            log.exception("Breaker could not report %s", self._fields["action"])

    def __enter__(self) -> Self:
        self.start()
        return self._enter(self._timed())

    async def __aenter__(self) -> Self:
        await self.astart()
        return self._enter(self._interruptible())

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._block.__exit__(kind, error, traceback)

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await yield_if_cancelled(error)
        self.__exit__(kind, error, traceback)

    def _enter(self, limit: AbstractContextManager[None]) -> Self:
        self._block = ExitStack()
        for manager in (self._reporting(), using_run_id(self._fields["run"]), limit):
            self._block.enter_context(manager)
        return self

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.finish(error)
            raise
        self.finish()

    @contextmanager
    def _timed(self) -> Iterator[None]:
        """Blocking code cannot be interrupted, so its time-out is checked when it ends."""
        began = time.monotonic()
        yield
        if self._timeout is not None and time.monotonic() - began > self._timeout:
            raise self._timed_out()

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """Cancels the current task, while it is inside, on a kill or at the time-out."""
        with self._watching() as interrupter, interrupter:
            yield

    @contextmanager
    def _watching(self) -> Iterator[Interrupter]:
        interrupter, watcher = Interrupter(), self._settings._connection.watcher

        def killed(stop: Stopped) -> None:
            if self._run:
                self._run._mark_stopped(stop)
            interrupter.interrupt(stop)

        listener = Listener(names.subjects(self._fields), killed, interrupter.loop)
        watcher.add(listener)
        timer = None
        if self._timeout is not None:
            timer = interrupter.loop.call_later(self._timeout, interrupter.interrupt, self._timed_out())
        try:
            yield interrupter
        finally:
            watcher.remove(listener)
            if timer:
                timer.cancel()

    def _timed_out(self) -> TimedOut:
        return TimedOut(f"{self._fields['action']} took longer than {self._timeout} s")

    @contextmanager
    def _asking(self) -> Iterator[Ask]:
        if self.id is not None:
            raise RuntimeError("An action happens once. Call breaker.action() again for the next one.")
        if self._run:
            self._run.check()
        self._conversation = self._settings._connection.conversations.of(self._fields["run"])
        self._fields["turn"] = self._turn()
        try:
            yield Ask(self._settings._connection, self._fields, self._settings._patience)
        except Stopped as stop:
            if self._run:
                self._run._mark_stopped(stop)
            raise

    def _turn(self) -> str | None:
        named = self._fields["turn"] or (self._run._named_turn() if self._run else None)
        return named or self._conversation.turn

    def _accept_permit(self, permit: Permit) -> Self:
        self._permit, self._pid = permit, os.getpid()
        self.id, self.warnings, self.probe = permit.id, permit.warnings, permit.probe
        self.note = None if permit.observing else permit.note  # Observing must not change what an agent does.
        if self._fields.get("kind") != "model":
            self._conversation.open_tools.add(self)
        if self.note and self._settings._tell_model:
            self._conversation.notes[self._settings.agent] = self.note
        if permit.observing:
            self._explain_observe_mode()
        try:
            if self._run:
                self._run._began(self, names.subjects(self._fields), self.warnings)
                self._run.check()  # A sibling may have been stopped while this one was asking.
            if on_warning := self._settings._on_warning:
                for near in permit.warnings:
                    on_warning(near)
        except BaseException:
            self.outcome = "cancelled"
            self.finish()
            raise
        if not permit.granted:
            log.warning("Breaker is unreachable: %s goes ahead without a permit", self._fields["action"])
        return self

    def _explain_observe_mode(self) -> None:
        connection = self._settings._connection
        if not (self._settings._patience.fail_open or connection.observe_mode_explained):
            connection.observe_mode_explained = True
            log.warning(OBSERVE_MODE_NOTICE)

    def _report(self, error: BaseException | None) -> dict[str, Any]:
        outcome, problem = self._ending(error)
        private = self._settings._digests_only
        # An action that could not ask has to say everything in its report.
        unasked = (
            {} if self._permit.granted else {**self._fields, "ttl": None, "at": datetime.now(UTC).isoformat()}
        )
        return {
            **unasked,
            **self._figures(outcome),
            "id": self.id,
            "outcome": outcome,
            "result": pack(self.result, digest_only=private),
            "error": pack(problem, digest_only=private),
        }

    def _ending(self, error: BaseException | None) -> tuple[Outcome, object]:
        if self.outcome:
            return self.outcome, self.error
        if isinstance(error, Rejected):
            return "rejected", str(error)
        if error is not None and (find_stop(error) or not isinstance(error, Exception)):
            return "cancelled", None
        if (problem := self.error or error) is not None:
            return "error", describe(problem) if isinstance(problem, BaseException) else problem
        return classify(self.result)

    def _figures(self, outcome: Outcome) -> dict[str, Any]:
        usage = real_usage(self.usage, self._fields)
        figures = {"cost": self.cost, "tokens": self.tokens, "amounts": self.amounts, "usage": usage}
        # Interrupted work may have been paid for, and `cancelled` with no figures would be free.
        if self.outcome != "cancelled" and (outcome == "cancelled" or not self._permit.granted):
            priced_by_usage = ("cost", "tokens") if usage else ()
            for key, figure in figures.items():
                if figure is None and key not in priced_by_usage:
                    figures[key] = self._fields.get(key)
        return figures
