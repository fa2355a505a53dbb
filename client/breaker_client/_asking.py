"""Gets a permit. The retry logic is one generator of steps, run by a blocking or an async driver."""

import asyncio
import concurrent.futures
import logging
import math
import random
import time
import uuid
from collections.abc import Generator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

from breaker_client import _names as names
from breaker_client._connection import Connection
from breaker_client._errors import BreakerError, Capped, Denied, Stopped, from_answer, unauthorized
from breaker_client._kills import Listener
from breaker_client._threads import on_own_thread
from breaker_client._transport import Answer, backoff, encode

PAUSED_POLL_SECONDS = 2
SHORTEST_TRY_SECONDS = 2
LONGEST_TRY_SECONDS = 60
HOLD_POLL_SECONDS = 25
HOLD_POLL_MARGIN_SECONDS = 5

log = logging.getLogger("breaker_client")


@dataclass(frozen=True)
class NearLimit:
    """A rule has used 80% of its limit or more: the cue to wrap up."""

    rule: str
    subject: str
    used: Decimal
    limit: Decimal

    def __str__(self) -> str:
        return f"{self.subject} has used {self.used} of the {self.limit} that rule {self.rule} allows."


@dataclass(frozen=True)
class Permit:
    id: str
    warnings: tuple[NearLimit, ...] = ()
    probe: bool = False
    note: str | None = None
    observing: bool = False
    granted: bool = True  # False: the server was unreachable and the caller chose to fail open.


@dataclass(frozen=True)
class Patience:
    seconds: float
    wait: bool
    fail_open: bool
    hold_seconds: float = 3_600


@dataclass(frozen=True)
class _Pause:
    seconds: float
    until: concurrent.futures.Future[None] | None = None


_SEND = None
_Step = _Pause | None


class Ask:
    _answer: Answer
    _permit: Permit

    def __init__(self, connection: Connection, fields: Mapping[str, Any], patience: Patience) -> None:
        self._connection = connection
        self._fields = {**fields, "id": fields["id"] or uuid.uuid4().hex}
        self._own_id = not fields["id"]
        self._subjects = names.subjects(fields)
        self._patience = patience
        self._deadline = time.monotonic() + patience.seconds
        self._unanswered = False  # A try may have reached the server and left a permit there.
        self._held: Answer | None = None  # The latest answer that held the action.
        self._hold_deadline = 0.0

    def blocking(self) -> Permit:
        with closing(self._steps()) as steps:
            for step in steps:
                if step is _SEND:
                    self._answer = self._send()
                elif step.until:
                    concurrent.futures.wait([step.until], step.seconds)
                else:
                    time.sleep(step.seconds)
        return self._permit

    async def awaiting(self) -> Permit:
        with closing(self._steps()) as steps:
            for step in steps:
                if step is _SEND:
                    self._answer = await self._send_from_pool()
                elif step.until:
                    await asyncio.wait([asyncio.wrap_future(step.until)], timeout=step.seconds)
                else:
                    await asyncio.sleep(step.seconds)
        return self._permit

    def _steps(self) -> Generator[_Step, None, None]:
        try:
            self._permit = yield from self._until_decided()
        except BaseException:
            if self._unanswered:
                self._cancel_permit()
            raise

    def _until_decided(self) -> Generator[_Step, None, Permit]:
        pauses, paused = backoff(PAUSED_POLL_SECONDS), False
        while True:
            answer = yield from self._try()
            if answer.body.get("reason") == "held":
                answer = yield from self._wait_for_hold(answer)
            if answer.status == 200 and answer.body.get("allowed") is True:
                self._connection.forget(self._subjects)
                return _permit(self._fields["id"], answer.body)
            pause = next(pauses)
            if answer.body.get("reason") == "denied":
                raise _denied(answer)
            if answer.body.get("allowed") is False or answer.status == 423:
                paused = answer.status != 429 and self._pauses_for(answer)
                if not paused:
                    pause = self._time_to_retry(answer, pause)
            elif answer.status == 409 and self._own_id and self._seconds_left > 0:
                self._fields["id"] = uuid.uuid4().hex  # An earlier try got a permit that has run out since.
            else:
                _raise_if_final(answer)
                if not paused and self._gives_up(pause):
                    return self._unreachable(answer)
            yield _Pause(pause)
            if paused:
                self._deadline = time.monotonic() + self._patience.seconds

    def _try(self) -> Generator[_Step, None, Answer]:
        """Earlier reports go first, so that the server decides knowing how those actions ended."""
        outbox = self._connection.outbox
        if delivered := outbox.delivered():
            if not self._in_known_outage:
                yield _Pause(self._try_seconds, delivered)
            if not delivered.done():
                return Answer(0, {"detail": outbox.delay_reason})
        earlier, self._unanswered = self._unanswered, True  # The caller may be interrupted meanwhile.
        yield _SEND
        self._unanswered = earlier or _may_have_permit(self._answer)
        return self._answer

    def _wait_for_hold(self, answer: Answer) -> Generator[_Step, None, Answer]:
        """The server's first other decision. An outage is waited out, since it must never approve."""
        if self._held is None:
            self._hold_deadline = time.monotonic() + self._patience.hold_seconds
            log.warning("%s is waiting for approval: %s", self._fields["action"], answer.body.get("url"))
        self._held, pauses = answer, backoff(PAUSED_POLL_SECONDS)
        while (seconds := math.ceil(min(self._hold_deadline - time.monotonic(), HOLD_POLL_SECONDS))) > 0:
            earliest_retry = time.monotonic() + next(pauses)
            answer = yield from self._poll_hold(seconds)
            if answer.body.get("reason") == "held":
                self._held = answer
            elif "allowed" in answer.body or answer.status in (401, 409):
                self._deadline = time.monotonic() + self._patience.seconds
                return answer
            yield _Pause(max(earliest_retry - time.monotonic(), 0))
        raise _denied(self._held)

    def _poll_hold(self, seconds: int) -> Generator[_Step, None, Answer]:
        """Asks on a thread of its own, so that a kill ends the wait and other asks keep the pool."""
        woken: concurrent.futures.Future[None] = concurrent.futures.Future()
        kills: list[Stopped] = []

        def wake(cause: object) -> None:
            if isinstance(cause, Stopped):
                kills.append(cause)
            with suppress(concurrent.futures.InvalidStateError):
                woken.set_result(None)

        timeout = seconds + HOLD_POLL_MARGIN_SECONDS
        send = partial(self._connection.transport.ask_and_wait, encode(self._fields), seconds, timeout, woken)
        sending = on_own_thread(send, name="breaker-hold")
        sending.add_done_callback(wake)
        listener = Listener(self._subjects, wake)
        self._connection.watcher.add(listener)
        try:
            yield _Pause(timeout, woken)
            if kills:
                raise Stopped(*kills[0].args)
        except BaseException:
            sending.add_done_callback(self._cancel_late_permit)
            raise
        finally:
            wake(None)  # Hangs up, or an approval would be used on a request that nobody awaits.
            self._connection.watcher.remove(listener)
        answer = sending.result() if sending.done() else Answer(0)
        self._unanswered |= _may_have_permit(answer)
        return answer

    def _cancel_late_permit(self, sending: concurrent.futures.Future[Answer]) -> None:
        if sending.result().status == 200 or _may_have_permit(sending.result()):
            self._cancel_permit()

    def _send(self) -> Answer:
        if self._seconds_left < -SHORTEST_TRY_SECONDS:
            return Answer(0, {"detail": "too many asks are waiting for an answer"}, sent=False)
        return self._connection.transport.post("permits", encode(self._fields), self._try_seconds)

    async def _send_from_pool(self) -> Answer:
        sending = self._connection.pool.submit(self._send)
        try:
            return await asyncio.wrap_future(sending)
        except asyncio.CancelledError:
            if not sending.cancel():  # Its permit may come after the report that `_steps` is about to send.
                sending.add_done_callback(lambda _: self._cancel_permit())
            raise

    @property
    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def _try_seconds(self) -> float:
        return min(max(self._seconds_left, SHORTEST_TRY_SECONDS), LONGEST_TRY_SECONDS)

    @property
    def _in_known_outage(self) -> bool:
        """A caller who fails open does not spend the patience again on each action. A blip is no outage."""
        return self._patience.fail_open and self._connection.outbox.has_failed_for(self._patience.seconds)

    def _pauses_for(self, answer: Answer) -> bool:
        """True for a stop that the caller waits out, False for a cap. Any other stop is raised."""
        if answer.body.get("reason") == "capped":
            return False
        stop = from_answer(Stopped, answer.body)
        self._connection.remember(stop)
        if self._patience.wait and stop.reason in ("open", "half_open"):
            return True
        raise stop

    def _time_to_retry(self, answer: Answer, pause: float) -> float:
        if answer.body.get("reason") not in ("capped", "reserved"):
            raise from_answer(Stopped, answer.body)
        pause = max(pause, (answer.retry_after or 0) * random.uniform(1, 1.25))
        if answer.status == 429 and pause < self._seconds_left:
            return pause
        capped = from_answer(Capped, answer.body)
        capped.retry_after = answer.retry_after
        raise capped

    def _gives_up(self, pause: float) -> bool:
        return self._in_known_outage or pause >= self._seconds_left

    def _unreachable(self, answer: Answer) -> Permit:
        if self._held:
            raise _denied(self._held)
        stop = self._connection.known_stop(self._subjects) if self._patience.fail_open else None
        if self._patience.fail_open and stop is None:
            return Permit(self._fields["id"], granted=False)
        url = self._connection.transport.url
        advice = "Agents stop without one, even under mode: observe, unless they are set to fail open."
        detail = f"Breaker at {url} gave no decision: {answer.detail.rstrip('.')}. {advice}"
        raise stop or Stopped("unreachable", detail, url=url)

    def _cancel_permit(self) -> None:
        """Free a permit that nobody will use. The server ignores the id if it granted none."""
        self._connection.outbox.put({"id": self._fields["id"], "outcome": "cancelled"})


def _may_have_permit(answer: Answer) -> bool:
    return answer.sent and (answer.status == 0 or answer.status >= 500)


def _denied(answer: Answer) -> Denied:
    body = answer.body
    if body["reason"] == "held":
        advice = "Nobody has decided yet. Once it is approved, exactly the same call will go through."
        body = {**body, "detail": f"{answer.detail} {advice}"}
    denied = from_answer(Denied, body)
    denied.hold = body.get("hold")
    return denied


def _raise_if_final(answer: Answer) -> None:
    if answer.status in (401, 403):
        raise unauthorized(answer.detail)
    if 300 <= answer.status < 500 and answer.status not in (408, 429):
        if "code" in answer.body:
            raise BreakerError(f"Breaker did not accept the ask: {answer.detail}")
        raise Stopped(
            "unreachable", f"Something other than Breaker answered ({answer.detail}). Check the URL."
        )


def _permit(permit_id: str, body: Mapping[str, Any]) -> Permit:
    warnings = tuple(
        NearLimit(near["rule"], near["subject"], Decimal(str(near["used"])), Decimal(str(near["limit"])))
        for near in body.get("warnings") or ()
    )
    return Permit(
        permit_id, warnings, bool(body.get("probe")), body.get("note"), body.get("mode") == "observe"
    )
