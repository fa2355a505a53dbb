"""What was going on at the moment of a stop or a resume."""

from typing import Any

from breaker.engine.actions import Action
from breaker.engine.trips import Trip
from breaker.store import codec
from breaker.store.models import ActionRow

IN_FLIGHT_KEPT = 200


def in_flight(fleet_id: int | None, subject: str) -> tuple[list[Action], int]:
    """A subject's open permits, in one fleet or all: those that expire first, and how many there are."""
    permits = ActionRow.objects.in_flight(subject)
    if fleet_id is not None:
        permits = permits.filter(fleet_id=fleet_id)
    texts = permits.order_by("open_until").values_list("data", flat=True)[:IN_FLIGHT_KEPT]
    actions = [codec.ACTION.load(text) for text in texts]
    return actions, len(actions) if len(actions) < IN_FLIGHT_KEPT else permits.count()


def of_trip(fleet_id: int, trip: Trip) -> codec.Evidence:
    recent = ActionRow.objects.filter(fleet_id=fleet_id, number__in=trip.recent).order_by("-number")
    actions = [codec.ACTION.load(text) for text in recent.values_list("data", flat=True)]
    return codec.Evidence(actions, *in_flight(fleet_id, trip.subject))


def for_audit(actions: list[Action], count: int) -> dict[str, Any]:
    listed = [{"id": one.id, "agent": one.agent, "action": one.action, "run": one.run} for one in actions]
    return {"in_flight": listed, "in_flight_count": count}
