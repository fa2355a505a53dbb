"""An action: ask, let the caller work, report."""

import logging
import math
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from copy import copy
from datetime import UTC, datetime
from decimal import Decimal
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Self, TypedDict

from breaker_client import names
from breaker_client.asking import Ask, NearLimit, Permit
from breaker_client.content import describe, pack
from breaker_client.errors import Rejected, Stopped, TimedOut, find_stop
from breaker_client.interrupt import Interrupter, let_others_stop
from breaker_client.kills import Listener
from breaker_client.outcomes import Outcome, judge
from breaker_client.run import current_run, implying

if TYPE_CHECKING:
    from breaker_client.client import Breaker

MAX_TTL_SECONDS = 86_400
REPORT_GRACE_SECONDS = 30

log = logging.getLogger("breaker_client")

Quantity = Decimal | float | str


class ActionOptions(TypedDict, total=False):
    """The fields of an ask. `cost`, `tokens`, `amounts` and `usage` are estimates; times are in seconds."""

    kind: Literal["tool", "model", "handoff"]
    target: str | None
    args: object
    labels: Mapping[str, object] | None
    cost: Quantity | None
    tokens: int | None
    amounts: Mapping[str, Quantity] | None
    usage: Mapping[str, Any] | None
    attempt: int | None
    context: float | None
    run: str | None
    id: str
    ttl: float | None
    timeout: float | None


class Action:
    """Made by `Breaker.action`. Set what you learn on it inside the block; it is reported at the end."""

    def __init__(self, breaker: "Breaker", name: str, options: ActionOptions) -> None:
        if unknown := options.keys() - ActionOptions.__annotations__.keys():
            raise TypeError(f"Unknown option for an action: {', '.join(sorted(unknown))}")
        self.result: object = None
        self.error: object = None
        self.outcome: Outcome | None = None
        self.cost: Quantity | None = None
        self.tokens: int | None = None
        self.amounts: Mapping[str, Quantity] | None = None
        self.usage: Mapping[str, Any] | None = None
        self.id: str | None = None
        self.warnings: tuple[NearLimit, ...] = ()
        self.probe = False
        self._breaker = breaker
        self._run = current_run()
        self._timeout = options.get("timeout")
        self.fields = self._ask_fields(name, options)
        self._reported = threading.Lock()

    def reject(self, why: str) -> NoReturn:
        """Turn a hand-off down. The sender gets `Rejected`, and the server the explanation."""
        raise Rejected(why)

    def start(self) -> Self:
        """Ask, for code that cannot use a `with` block. Call `finish` when the work has ended."""
        with self._asking() as ask:
            return self._admitted(ask.blocking())

    async def astart(self) -> Self:
        with self._asking() as ask:
            return self._admitted(await ask.awaiting())

    def finish(self, error: BaseException | None = None) -> None:
        """Queue the report, the first time it is called. It never blocks and never raises."""
        if self.id is None or not self._reported.acquire(blocking=False):
            return
        if self._run:
            self._run.unfinished.discard(self)
        try:
            outcome, problem = self._ending(error)
            # An action that could not ask has to say everything in its report.
            bare = {**({} if self._granted else self._unasked()), "id": self.id, "outcome": outcome}
            private = self._breaker.digests_only
            content = {
                "result": pack(self.result, digest_only=private),
                "error": pack(problem, digest_only=private),
            }
            self._breaker.link.outbox.put({**bare, **content, **self._figures(outcome)}, fallback=bare)
        except Exception:
            log.exception("Breaker could not report %s", self.fields["action"])

    def __enter__(self) -> Self:
        self.start()
        return self._enter(self._timed())

    async def __aenter__(self) -> Self:
        await self.astart()
        return self._enter(self.interruptible())

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            self._block.__exit__(kind, error, traceback)
        except BaseException as cause:
            self.finish(cause)
            raise
        self.finish(error)

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await let_others_stop(error)
        self.__exit__(kind, error, traceback)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """A stretch of the current task that a kill or the time-out cancels. `async with` includes one."""
        interrupter, watcher = Interrupter(), self._breaker.link.watcher

        def killed(stop: Stopped) -> None:
            if self._run:
                self._run.halt(stop)
            interrupter.interrupt(stop)

        listener = Listener(names.subjects(self.fields), killed, interrupter.loop)
        watcher.add(listener)
        timer = None
        if self._timeout is not None:
            timer = interrupter.loop.call_later(self._timeout, interrupter.interrupt, self.timed_out())
        error = None
        try:
            yield
        except BaseException as raised:
            error = raised
            raise
        finally:
            watcher.remove(listener)
            if timer:
                timer.cancel()
            if cause := interrupter.close(error):
                raise copy(cause) from error  # One stop is shared by all whom a kill reaches.

    def timed_out(self) -> TimedOut:
        return TimedOut(f"{self.fields['action']} took longer than {self._timeout} s")

    def _enter(self, limit: AbstractContextManager[None]) -> Self:
        self._block = ExitStack()
        self._block.enter_context(implying(self.fields["run"]))
        self._block.enter_context(limit)
        return self

    @contextmanager
    def _timed(self) -> Iterator[None]:
        """Blocking code cannot be interrupted, so it is found late when it ends."""
        began = time.monotonic()
        yield
        if self._timeout is not None and time.monotonic() - began > self._timeout:
            raise self.timed_out()

    def _ask_fields(self, name: str, options: ActionOptions) -> dict[str, Any]:
        breaker, run = self._breaker, self._run
        fields: dict[str, Any] = {key: value for key, value in options.items() if key != "timeout"}
        fields["agent"] = breaker.agent
        fields["action"] = names.lowered(name)
        fields["run"] = names.clean(options.get("run") or breaker.run_id or "") or None
        if target := options.get("target"):
            spell = names.lowered if options.get("kind") == "handoff" else names.clean
            fields["target"] = spell(target)
        inherited = {**breaker.labels, **(run.labels if run else {})}
        fields["labels"] = inherited | names.clean_labels(options.get("labels")) or None
        fields["args"] = pack(options.get("args"), digest_only=breaker.digests_only)
        if isinstance(context := options.get("context"), int | float):
            fields["context"] = min(context, 1)  # An overflow must be reported, not refused.
        if self._timeout is not None and options.get("ttl") is None:
            fields["ttl"] = math.ceil(min(self._timeout + REPORT_GRACE_SECONDS, MAX_TTL_SECONDS))
        return fields

    @contextmanager
    def _asking(self) -> Iterator[Ask]:
        if self.id is not None:
            raise RuntimeError("An action happens once. Call breaker.action() again for the next one.")
        if self._run:
            self._run.check()
        try:
            yield Ask(self._breaker.link, self.fields, self._breaker.patience)
        except Stopped as stop:
            if self._run:
                self._run.halt(stop)
            raise

    def _admitted(self, permit: Permit) -> Self:
        self.id, self.warnings, self.probe = permit.id, permit.warnings, permit.probe
        self._granted = permit.granted
        if not permit.granted:
            log.warning("Breaker is unreachable: %s goes ahead without a permit", self.fields["action"])
        if self._run:
            self._run.warn(permit.warnings)
        try:
            if self._run:
                self._run.check()  # A sibling may have been stopped while this one was asking.
            if on_warning := self._breaker.on_warning:
                for near in permit.warnings:
                    on_warning(near)
        except BaseException:
            self._breaker.link.outbox.put({"id": self.id, "outcome": "cancelled"})
            raise
        return self

    def _ending(self, error: BaseException | None) -> tuple[Outcome, object]:
        if self.outcome:
            return self.outcome, self.error
        if isinstance(error, Rejected):
            return "rejected", str(error)
        if error is not None and (find_stop(error) or not isinstance(error, Exception)):
            return "cancelled", None
        if problem := self.error or error:
            return "error", describe(problem) if isinstance(problem, BaseException) else problem
        return judge(self.result)

    def _figures(self, outcome: Outcome) -> dict[str, Any]:
        figures = {key: getattr(self, key) for key in ("cost", "tokens", "amounts", "usage")}
        # Interrupted work may have been paid for, and `cancelled` with no figures would be free.
        if not self._granted or (outcome == "cancelled" and self.outcome is None):
            priced_by_usage = ("cost", "tokens") if self.usage else ()
            for key, figure in figures.items():
                if figure is None and key not in priced_by_usage:
                    figures[key] = self.fields.get(key)
        return figures

    def _unasked(self) -> dict[str, Any]:
        return {**self.fields, "ttl": None, "at": datetime.now(UTC).isoformat()}
