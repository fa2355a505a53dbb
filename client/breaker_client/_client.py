"""The `Breaker` object: an agent's name and settings."""

import copy
import os
import uuid
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, Self, TypeVar, Unpack, cast, overload

import httpx

from breaker_client import _names as names
from breaker_client._action import Action
from breaker_client._asking import NearLimit, Patience
from breaker_client._cleanup import Cleanup, KillCallback
from breaker_client._content import describe
from breaker_client._errors import BreakerError
from breaker_client._fields import ActionOptions, check_options
from breaker_client._guard import name_of, wrap
from breaker_client._kills import Listener
from breaker_client._link import Link, link_to
from breaker_client._run import Run, current_run, inherited_id

HANDOFF_TTL_SECONDS = 3_600
MAX_DETAIL_CHARACTERS = 1_000

Function = TypeVar("Function", bound=Callable[..., Any])
Callback = TypeVar("Callback", bound=KillCallback)


class Breaker:
    """One agent's way to the server. It is cheap, connects on first use, and is safe in threads and forks.

    `wait` pauses a call at an open breaker until a person probes or re-authorizes. `patience` bounds, in
    seconds, the retries of an ask that got 429 or no decision. `fail_open` then lets the action go ahead
    if there was no decision. `digests_only` keeps arguments, results and errors in this process.
    """

    def __init__(
        self,
        agent: str | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        labels: Mapping[str, object] | None = None,
        wait: bool = False,
        patience: float = 10,
        fail_open: bool = False,
        digests_only: bool = False,
        on_warning: Callable[[NearLimit], object] | None = None,
    ) -> None:
        self.agent = names.lowered(_setting("agent", agent))
        self.url = _address(_setting("url", url))
        self._token = _setting("token", token)
        if not (self._token.isascii() and self._token.isprintable()):
            raise BreakerError("The token holds characters that no token has. Copy it again.")
        if not (isinstance(patience, int | float) and patience >= 0):
            raise BreakerError(f"patience must be a number of seconds, not {patience!r}.")
        self._labels = names.clean_labels(labels)
        self._default_run = names.optional(os.environ.get("BREAKER_RUN"))
        self._patience = Patience(patience, wait, fail_open)
        self._digests_only = digests_only
        self._on_warning = on_warning
        self._cleanups: dict[Listener, Cleanup] = {}
        self._linked: Link | None = None

    def __repr__(self) -> str:
        return f"Breaker(agent={self.agent!r}, url={self.url!r})"

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the settings, but not the connections or the `on_kill` callbacks."""
        return {**self.__dict__, "_cleanups": {}, "_linked": None}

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
    ) -> Run:
        """A block whose actions belong to one task. With no id it joins the run around it, if any."""
        return Run(self, run_id, labels, on_kill)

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
        self._link.outbox.put({**report, **self._inherited(), "at": datetime.now(UTC).isoformat()})

    def on_kill(self, callback: Callback) -> Callback:
        """Call `callback(stop)` whenever this agent, one of its labels or its fleet is killed."""
        subjects = names.subjects({"agent": self.agent, "run": self._default_run, "labels": self._labels})
        cleanup = Cleanup(callback)
        listener = Listener(subjects, cleanup.start)
        self._cleanups = {**self._cleanups, listener: cleanup}  # A new dict: other threads may be reading.
        self._link.watcher.add(listener)
        return callback

    def flush(self, timeout: float = 10) -> bool:
        """Wait until the reports so far have been delivered. False if time ran out."""
        return self._link.outbox.flush(timeout)

    @property
    def dropped_reports(self) -> int:
        """Reports that this process gave up on, because the queue was full or the server refused them."""
        return self._link.outbox.dropped

    @property
    def _link(self) -> Link:
        link = link_to(self.url, self._token)
        if link is not self._linked:  # First use, or first use after a fork.
            self._linked = link
            for listener in self._cleanups:
                link.watcher.add(listener)
        return link

    def _inherited(self) -> dict[str, Any]:
        """The fields that an action or anomaly gets from where it happens."""
        run = current_run()
        return {"agent": self.agent, "run": self.run_id, "labels": self._labels | (run.labels if run else {})}


def _setting(name: str, given: str | None) -> str:
    variable = f"BREAKER_{name.upper()}"
    if value := str(given or os.environ.get(variable, "")).strip():
        return value
    raise BreakerError(f"Breaker needs its {name}: pass {name}= or set {variable}.")


def _address(url: str) -> str:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise BreakerError(f"{url!r} is not a URL: {error}") from error
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise BreakerError(f"{url!r} is not a URL: it must start with http:// or https:// and name a host.")
    return url.rstrip("/").removesuffix("/api/v1")
