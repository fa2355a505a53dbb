"""Gathering the people that a probe or a re-authorization needs."""

from breaker.engine.commands import ApproveHold, Decision, DenyHold, Reauthorize, StartProbe
from breaker.engine.decisions.draft import Draft
from breaker.engine.decisions.trip_log import log, terms
from breaker.engine.errors import no_reason
from breaker.engine.state.trips import Approval, Signature, Trip


def sign(draft: Draft, command: Decision | ApproveHold | DenyHold) -> Signature:
    return Signature(command.by.name, draft.now, command.reason.strip(), command.by.via)


def collect(draft: Draft, trip: Trip, command: StartProbe | Reauthorize) -> list[Approval]:
    """Add a request to a trip that is being edited. Return those who agree, once they are enough."""
    signature = sign(draft, command)
    if not signature.reason:
        raise no_reason()
    if isinstance(command, StartProbe):
        mine = Approval(
            verb="probe",
            signature=signature,
            grant=command.grant,
            actions=command.actions,
            minutes=command.minutes,
        )
    else:
        mine = Approval(
            verb="reauthorize", signature=signature, grant=command.grant, false_alarm=command.false_alarm
        )
    valid = (
        one for one in trip.pending if not one.lapsed(draft.now) and one.signature not in command.withdrawn
    )
    others = [one for one in valid if one.signature.actor != signature.actor]
    agreed = [*filter(mine.agrees, others), mine]
    if len(agreed) >= trip.approvals:
        trip.pending = ()
        return agreed
    trip.pending = (*others, mine)
    log(draft, "approval_given", trip, signature, verb=mine.verb, approvals=trip.approvals, **terms(mine))
    return []
