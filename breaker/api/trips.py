"""Reading trips, and opening one by hand."""

from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields, idempotency
from breaker.api.base import Endpoint, operation
from breaker.api.paging import Pager, PeriodQuery, page_of, within_period
from breaker.api.trip_shapes import STATES, BriefTripSerializer, TripSerializer
from breaker.engine.errors import NotFound
from breaker.store import decisions, mistyped
from breaker.store.free_text import storable
from breaker.store.models import Fleet, Scope, TripRow


class TripQuery(PeriodQuery):
    fleet = fields.FleetName(required=False)
    state = fields.Choices(
        choices=STATES, required=False, help_text="`open,half_open` is all that is stopped."
    )
    subject = fields.Subject(required=False)
    rule = fields.Name(required=False)
    acknowledged = fields.Flag(required=False)
    evidence = fields.Flag(default=True, help_text="False leaves out `recent` and `in_flight`, to be quick.")


class PauseRequest(fields.Input):
    fleet = fields.FleetName()
    subject = fields.Subject(default="fleet")
    reason = fields.StopReason()


class Trips(Endpoint):
    @operation("list_trips", Scope.READ, {200: page_of(TripSerializer)}, query=TripQuery)
    def get(self, request: Request) -> Response:
        """List trips"""
        query = self.query
        rows = self.caller.filter(TripRow.objects.select_related("fleet"))
        rows = rows.filter(**{key: query[key] for key in query.keys() & {"fleet", "subject", "acknowledged"}})
        if "rule" in query:
            rows = rows.filter(rule__iexact=query["rule"])
        if "fleet" not in query:
            rows = rows.real()
        if query.get("state"):
            rows = rows.filter(state__in=query["state"])
        rows = within_period(rows, query)
        pager = Pager(self, "-at", "-id")
        if query["evidence"]:
            return pager.page(rows, TripSerializer, weigh=lambda row: len(row.evidence_data))
        return pager.page(rows.brief(), BriefTripSerializer)

    @operation(
        "pause",
        Scope.STOP,
        {201: TripSerializer, 200: TripSerializer},
        body=PauseRequest,
        headers=[idempotency.KEY],
    )
    def post(self, request: Request) -> Response:
        """Pause a subject

        Opens its breaker by hand, and fails its probe if one runs. Work in flight may finish.
        The answer is 200 if it was already open.
        """
        response = idempotency.stop_once(self, self._pause, still_holds=_is_open)
        covered = Fleet.objects.filter(id=self.body["fleet"].id)
        response.data["warnings"] = mistyped.warnings(covered, self.body["subject"])
        return response

    def _pause(self) -> Response:
        body = self.body
        decided = decisions.pause(body["fleet"].name, body["subject"], self.caller.actor, body["reason"])
        return Response(show(decided.trip.id), 201 if decided.opened else 200)


class TripEndpoint(Endpoint):
    def find(self, trip_id: str | None = None) -> TripRow | None:
        """A decision on many trips names none in its path."""
        rows = TripRow.objects.only("fleet_id")
        return None if trip_id is None else self.caller.find(rows, self.scope, "trip", trip_id)


class Trip(TripEndpoint):
    @operation("get_trip", Scope.READ, {200: TripSerializer})
    def get(self, request: Request, trip_id: str) -> Response:
        """Read a trip"""
        return Response(show(trip_id))


def show(trip_id: str) -> dict[str, Any]:
    row = TripRow.objects.select_related("fleet").filter(id=storable(trip_id)).first()
    if row is None:
        raise NotFound("There is no such trip.")
    return TripSerializer(row).data


def _is_open(trip: dict[str, Any]) -> bool:
    return TripRow.objects.filter(id=trip["id"], state="open").exists()
