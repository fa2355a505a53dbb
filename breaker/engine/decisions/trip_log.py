"""What the audit log is told about a trip. The keys are stored, and sent to webhooks."""

from collections.abc import Mapping
from typing import Any

from breaker.engine.commands import SYSTEM, Actor
from breaker.engine.decisions.draft import Draft
from breaker.engine.quantities import Quantity, text
from breaker.engine.state.events import Event
from breaker.engine.state.trips import Approval, Signature, Trip


def log(draft: Draft, kind: str, trip: Trip, signed: Signature | None = None, **data: Any) -> None:
    event = Event(
        kind=kind,
        at=draft.now,
        by=Actor(signed.actor, signed.via) if signed else SYSTEM,
        reason=signed.reason if signed else "",
        subject=trip.subject,
        trip=trip.id,
        data={"rule": trip.rule, **data},
    )
    draft.writes.events.append(event)


def log_opening(draft: Draft, trip: Trip) -> None:
    log(
        draft,
        "tripped",
        trip,
        trip.paused,
        detail=trip.detail,
        observed=_text(trip.observed),
        limit=_text(trip.limit),
        approvals=trip.approvals,
        policy_version=trip.policy_version,
        action=trip.cause.id if trip.cause else None,
        supersedes=trip.supersedes,
        probe_failure=trip.probe_failure,
    )


def log_resume(
    draft: Draft, kind: str, trip: Trip, agreed: list[Approval], granted: Mapping[str, Quantity]
) -> None:
    last = agreed[-1]
    data = terms(last) | {
        "granted": _text(granted),
        "approved_by": [{"actor": one.signature.actor, "reason": one.signature.reason} for one in agreed],
    }
    if last.verb == "reauthorize":
        data["false_alarm"] = trip.false_alarm
    log(draft, kind, trip, last.signature, **data)


def terms(approval: Approval) -> dict[str, Any]:
    if approval.verb == "probe":
        return {
            "grant": _text(approval.grant),
            "actions": approval.actions,
            "minutes": _text(approval.minutes),
        }
    return {"grant": _text(approval.grant), "false_alarm": approval.false_alarm}


def _text(value: Quantity | Mapping[str, Quantity] | None) -> str | dict[str, str] | None:
    if isinstance(value, Mapping):
        return {name: text(amount) for name, amount in value.items()}
    return None if value is None else text(value)
