"""What the library raises. Everything here survives pickling, for task queues and process pools."""

from collections.abc import Mapping
from typing import Any, TypeVar


class Refusal(BaseException):
    """The fields of a refused ask. `detail` is one sentence that a person or a model can act on."""

    def __init__(
        self,
        reason: str,
        detail: str,
        subject: str | None = None,
        rule: str | None = None,
        trip: str | int | None = None,
        url: str | None = None,
    ) -> None:
        super().__init__(reason, detail, subject, rule, trip, url)
        self.reason = reason
        self.detail = detail
        self.subject = subject
        self.rule = rule
        self.trip = trip
        self.url = url

    def __str__(self) -> str:
        return self.detail


Kind = TypeVar("Kind", bound=Refusal)


def from_answer(kind: type[Kind], answer: Mapping[str, Any]) -> Kind:
    reason = str(answer.get("reason") or "refused")
    detail = str(answer.get("detail") or f"Breaker refused the action ({reason}).")
    return kind(reason, detail, *map(answer.get, ("subject", "rule", "trip", "url")))


def with_link(refusal: Refusal) -> str:
    """Its sentence, and the page on which a person can act."""
    return f"{refusal.detail} {refusal.url or ''}".strip()


class Stopped(Refusal):
    """The agent must stop. Not an `Exception`, so that no tool or framework swallows it."""


class RunStopped(Stopped, Exception):
    """A stop that has left its `run` block, where web servers and task queues need an `Exception`."""


class BreakerError(Exception):
    """The client is set up wrongly, or the server found the ask malformed. The action did not run."""


class Capped(Refusal, Exception):
    """This one action was refused and nothing has tripped: try something smaller, or later."""

    retry_after: float | None = None


class Denied(Capped):
    """A held action was not approved. `reason` is `denied`, or `held` if nobody decided in time."""

    hold: str | None = None


class Rejected(Exception):
    """Raised by the receiver of a hand-off to turn it down. The message says why."""


class TimedOut(TimeoutError):
    """An action took longer than its `timeout`."""


def unauthorized(why: str) -> Stopped:
    return Stopped("unauthorized", f"Breaker did not accept the token: {why}")


def find_stop(error: BaseException | None) -> Stopped | None:
    """The stop in an exception, which a task group may have wrapped."""
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(find_stop, error.exceptions)), None)
    return error if isinstance(error, Stopped) else None
