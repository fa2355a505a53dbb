"""Two people who decide the same from the same evidence make one decision, with one grant.

This applies only to a command that says what its person had `seen`.
"""

from typing import TypeVar

from msgspec.structs import replace

from breaker.engine.clock import MINUTE
from breaker.engine.commands import Reauthorize, StartProbe
from breaker.engine.decisions.draft import Draft
from breaker.engine.errors import Conflict
from breaker.engine.state.trips import CURRENT, GivenGrant, Trip
from breaker.engine.wording import listed

Resume = TypeVar("Resume", StartProbe, Reauthorize)


class AlreadyDone(Conflict):
    """All that was asked for has been done and still holds. To the person, that is a success."""

    def __init__(self) -> None:
        super().__init__("That was already done, on the same terms. Nothing was added to it.")


def refuse_repeat(draft: Draft, command: Resume) -> None:
    trip = draft.trip(command.trip)
    if trip and _is_done(draft, trip, command) and _is_covered(command, _unseen_grant(trip, command)):
        raise AlreadyDone


def without_repeated_grant(trip: Trip, command: Resume) -> Resume:
    """A grant that the person had not seen takes the place of theirs, or stops them if it differs."""
    given = _unseen_grant(trip, command)
    if given is None or not command.grant:
        return command
    if _is_covered(command, given):
        return replace(command, grant=None)
    detail = (
        f"{listed(given.actors, 'and')} gave a different grant meanwhile. Look at it before you add more."
    )
    raise Conflict(detail, code="stale", trip=trip.id)


def _is_done(draft: Draft, trip: Trip, command: Resume) -> bool:
    if command.seen is None:
        return False
    if isinstance(command, Reauthorize):
        is_resumed = trip.state == "closed" and draft.current_trip(trip.subject) is None
        return is_resumed and (trip.false_alarm or not command.false_alarm)
    probe = trip.probe
    if probe is None or trip.state not in CURRENT or (probe.verdict and probe.started_at <= command.seen):
        return False
    return (probe.size, probe.ends_at - probe.started_at) == (command.actions, int(command.minutes * MINUTE))


def _unseen_grant(trip: Trip, command: Resume) -> GivenGrant | None:
    given = trip.last_grant
    return given if given and command.seen is not None and given.at > command.seen else None


def _is_covered(command: Resume, given: GivenGrant | None) -> bool:
    if not isinstance(command.grant, dict):
        return not command.grant
    amounts = given.amounts if given else {}
    return all(amount in (0, amounts.get(rule)) for rule, amount in command.grant.items())
