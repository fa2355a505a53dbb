"""The `Breaker` object: makes an agent's runs and actions."""

import copy
import uuid
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, Self, TypeVar, Unpack, cast, overload

from breaker_client import _names as names
from breaker_client._action import Action
from breaker_client._cleanup import Cleanup, KillCallback
from breaker_client._content import describe
from breaker_client._fields import ActionOptions, check_options
from breaker_client._guard import name_of, wrap
from breaker_client._kills import Listener
from breaker_client._run import Run, inherited_fields, inherited_id
from breaker_client._settings import Settings

HANDOFF_TTL_SECONDS = 3_600
MAX_DETAIL_CHARACTERS = 1_000

Function = TypeVar("Function", bound=Callable[..., Any])
Callback = TypeVar("Callback", bound=KillCallback)


class Breaker(Settings):
    """One agent's client. It is cheap, connects on first use, and is safe in threads and forks.

    `wait` pauses a call at an open breaker until a person probes or re-authorizes. `patience` bounds, in
    seconds, the retries of an ask that got 429 or no decision. `fail_open` then lets the action go ahead
    if there was no decision. `digests_only` keeps arguments, results and errors in this process.
    `hold_patience` bounds the wait for a person to approve a held action. `tell_model` makes integrations
    pass warnings on to the model.
    """

    def __repr__(self) -> str:
        return f"Breaker(agent={self.agent!r}, url={self.url!r})"

    @property
    def run_id(self) -> str | None:
        """The run that an action begun here would belong to."""
        return inherited_id() or self._default_run

    def for_agent(self, agent: str) -> Self:
        """The same settings for another agent of the fleet."""
        other = copy.copy(self)
        other.agent = names.lowered(agent)
        return other

    def run(
        self,
        run_id: object = None,
        *,
        labels: Mapping[str, object] | None = None,
        on_kill: KillCallback | None = None,
        turn: str | int | None = None,
    ) -> Run:
        """A block whose actions belong to one task. With no id it joins the run around it, if any."""
        return Run(self, run_id, labels, on_kill, turn)

    def action(self, name: str, **options: Unpack[ActionOptions]) -> Action:
        """A block that asks when it is entered and reports when it is left."""
        return Action(self, name, options)

    def handoff(self, to: str, task: object = None, **options: Unpack[ActionOptions]) -> Action:
        """A block in which the agent `to` works on `task`. It turns the task down by raising `Rejected`."""
        defaults: ActionOptions = {"kind": "handoff", "target": to, "args": task, "ttl": HANDOFF_TTL_SECONDS}
        return Action(self, "handoff", defaults | options)

    @overload
    def guard(self, function: Function, /) -> Function: ...

    @overload
    def guard(
        self,
        name: str | None = None,
        *,
        estimate: Callable[[dict[str, Any]], ActionOptions] | None = None,
        **options: Unpack[ActionOptions],
    ) -> Callable[[Function], Function]: ...

    def guard(
        self,
        name: Any = None,
        *,
        estimate: Callable[[dict[str, Any]], ActionOptions] | None = None,
        **options: Unpack[ActionOptions],
    ) -> Any:
        """Make each call of a function an action. `estimate` derives options from the call's arguments."""
        check_options(options)

        def decorate(function: Function) -> Function:
            if not callable(function):
                raise TypeError(f"guard takes a function, not {type(function).__name__}: put it by the def.")
            action = name if isinstance(name, str) else name_of(function)

            def begin(arguments: dict[str, Any]) -> Action:
                own: ActionOptions = {"args": arguments}
                return Action(self, action, own | options | (estimate(arguments) if estimate else {}))

            return cast(Function, wrap(function, begin))

        return decorate if name is None or isinstance(name, str) else decorate(name)

    def anomaly(self, name: str, detail: object = None) -> None:
        """Tell the server that something looked wrong, such as a guardrail's finding."""
        text = None if detail is None or self._digests_only else describe(detail)[:MAX_DETAIL_CHARACTERS]
        report = {"id": uuid.uuid4().hex, "anomaly": names.clean(name) or "unnamed", "detail": text}
        self._connection.outbox.put({**report, **inherited_fields(self), "at": datetime.now(UTC).isoformat()})

    def on_kill(self, callback: Callback) -> Callback:
        """Call `callback(stop)` whenever this agent, one of its labels or its fleet is killed."""
        subjects = names.subjects({"agent": self.agent, "run": self._default_run, "labels": self._labels})
        cleanup = Cleanup(callback)
        listener = Listener(subjects, cleanup.start)
        self._cleanups = {**self._cleanups, listener: cleanup}  # A new dict: other threads may be reading.
        self._connection.watcher.add(listener)
        return callback

    def flush(self, timeout: float = 10) -> bool:
        """Wait until the reports so far have been delivered. False if time ran out."""
        return self._connection.outbox.flush(timeout)

    @property
    def dropped_reports(self) -> int:
        """Reports that this process gave up on, because the queue was full or the server refused them."""
        return self._connection.outbox.dropped
