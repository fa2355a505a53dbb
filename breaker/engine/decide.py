"""The engine's entry point, shared by live traffic, replay and drills."""

from typing import NamedTuple, assert_never

from breaker.engine.answers import Answer
from breaker.engine.clock import Instant
from breaker.engine.commands import (
    Acknowledge,
    ApproveHold,
    Ask,
    Asks,
    Command,
    DenyHold,
    Expire,
    Links,
    Pause,
    Reauthorize,
    Reports,
    StartProbe,
)
from breaker.engine.decisions import asks, breakers, holds, links, reports, together
from breaker.engine.decisions.draft import Draft
from breaker.engine.policy.model import Policy
from breaker.engine.state.rows import Rows, Writes


class Result(NamedTuple):
    answer: Answer
    writes: Writes
    now: Instant  # the next command must be given a later time


def decide(policy: Policy, rows: Rows, command: Command, now: Instant) -> Result:
    """Work out a command's answer and writes, or raise a BreakerError. `rows` is left as it was."""
    draft = Draft(policy, rows, now)
    answer = _answer(draft, command)
    return Result(answer, draft.writes, draft.now)


def _answer(draft: Draft, command: Command) -> Answer:  # noqa: C901 - one case for each command
    match command:
        case Ask():
            return asks.ask(draft, command)
        case Reports():
            return reports.report(draft, command)
        case Asks():
            return together.ask(draft, command)
        case Links():
            for key in command.keys:
                links.add(draft, key, command.link)
            return None
        case Expire():
            _expire(draft, command)
            return None
        case Pause():
            return breakers.pause(draft, command)
        case Acknowledge():
            return breakers.acknowledge(draft, command)
        case StartProbe():
            return breakers.start_probe(draft, command)
        case Reauthorize():
            return breakers.reauthorize(draft, command)
        case ApproveHold():
            return holds.approve(draft, command)
        case DenyHold():
            return holds.deny(draft, command)
        case _:
            assert_never(command)


def _expire(draft: Draft, command: Expire) -> None:
    for permit in filter(None, map(draft.action, command.actions)):
        if permit.state == "open" and permit.expires_at is not None and permit.expires_at <= draft.now:
            reports.lose(draft, permit)
    for trip in filter(None, map(draft.trip, command.trips)):
        breakers.expire_probe(draft, trip)
    for hold in filter(None, map(draft.hold, command.holds)):
        holds.expire(draft, hold)
