"""Acknowledging, probing and re-authorizing, one trip or many."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, ClassVar

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields, idempotency, trips
from breaker.api.base import operation
from breaker.api.trip_shapes import Grant, TripSerializer
from breaker.engine.answers import Decided
from breaker.engine.commands import Acknowledge, Reauthorize, StartProbe
from breaker.engine.errors import BreakerError, Invalid, TooLarge
from breaker.engine.values import parse_name
from breaker.store import decisions
from breaker.store.models import Scope, TripRow

_GRANT = "Room to add to the subject's budgets for one window: a number, or one for each rule."
_KEY = [idempotency.KEY]
_RESUMED = {200: TripSerializer, 202: TripSerializer}


@extend_schema_field(
    {"type": ["number", "string"], "exclusiveMinimum": 0, "maximum": decisions.LONGEST_PROBE_MINUTES}
)
class Minutes(fields.Quantity):
    def to_internal_value(self, data: object) -> Decimal:
        return decisions.clean_minutes(super().to_internal_value(data))


@extend_schema_field(
    {
        "type": "array",
        "items": {"type": "string"},
        "maxItems": decisions.MOST_TRIPS,
        "examples": [["TRIP_ID"]],
    }
)
class Ids(fields.Value):
    def to_internal_value(self, data: object) -> list[str]:
        if not isinstance(data, list):
            raise Invalid("ids must be a list of trips' ids.", field="ids")
        if len(data) > decisions.MOST_TRIPS:
            raise TooLarge(f"ids holds more than {decisions.MOST_TRIPS:,} trips.", field="ids")
        return [parse_name(item, "ids") or "" for item in data]


class AcknowledgeRequest(fields.Input):
    reason = fields.StopReason()


class ProbeRequest(fields.Input):
    reason = fields.Reason()
    actions = fields.Count(
        default=3, min_value=1, max_value=decisions.MOST_PROBE_ACTIONS, help_text="How many to let through."
    )
    minutes = Minutes(default=Decimal(15), help_text="How long they have. May be a fraction.")
    grant = Grant(default=None, allow_null=True, help_text=_GRANT)


class ReauthorizeRequest(fields.Input):
    reason = fields.Reason()
    grant = Grant(default=None, allow_null=True, help_text=_GRANT)
    false_alarm = fields.Flag(default=False, help_text="The rule should not have fired.")


class BulkAcknowledgeRequest(AcknowledgeRequest):
    ids = Ids()


class BulkProbeRequest(ProbeRequest):
    ids = Ids()


class BulkReauthorizeRequest(ReauthorizeRequest):
    ids = Ids()


class BulkResultSerializer(fields.Output):
    """The status that this trip alone would have got, and with an error, its fields."""

    id = serializers.CharField()
    status = serializers.IntegerField()
    code = serializers.CharField(required=False)
    detail = serializers.CharField(required=False)
    field = serializers.CharField(required=False, allow_null=True)
    trip = serializers.CharField(required=False, allow_null=True, help_text="With `stale`: the newer trip.")
    needed = serializers.DictField(child=fields.Quantity(), required=False, help_text="With `no_room`.")
    suggested = serializers.DictField(child=fields.Quantity(), required=False, help_text="With `no_room`.")


class BulkResultsSerializer(fields.Output):
    results = BulkResultSerializer(many=True, help_text="In the order of `ids`.")


class Decision(trips.TripEndpoint):
    command: ClassVar[type[decisions.TripDecision]]

    def decide_one(self, trip_id: str) -> Response:
        def decide() -> Response:
            decided = decisions.decide(self._command(trip_id))
            return Response(trips.show(decided.trip.id), _status(decided))

        return idempotency.once(self, decide)

    def decide_all(self) -> Response:
        """Each batch commits with its results, so a retry under the same key finishes what a crash left."""
        ids = self.body["ids"]
        unique = list(dict.fromkeys(ids))
        if not idempotency.has_key(self):
            results = self._results(unique)
            return Response({"results": [results[trip_id] for trip_id in ids]})
        results, replayed = {}, True
        for batch in _batches(unique):
            with idempotency.stored_answer(self) as stored:
                results = stored.body
                if left := [trip_id for trip_id in batch if trip_id not in results]:
                    stored.body = results = results | self._results(left)
                    stored.save()
                    replayed = False
        headers = idempotency.REPLAYED if replayed and ids else None
        return Response({"results": [results[trip_id] for trip_id in ids]}, headers=headers)

    def _command(self, trip_id: str) -> decisions.TripDecision:
        terms = {name: value for name, value in self.body.items() if name != "ids"}
        return self.command(trip=trip_id, by=self.caller.actor, **terms)

    def _results(self, ids: list[str]) -> dict[str, dict[str, Any]]:
        answers = decisions.decide_many([self._command(trip_id) for trip_id in ids], self.caller)
        return {
            trip_id: {"id": trip_id, "status": _status(answer)}
            | (answer.body() if isinstance(answer, BreakerError) else {})
            for trip_id, answer in zip(ids, answers, strict=True)
        }


class AcknowledgeTrip(Decision):
    command = Acknowledge

    @operation("acknowledge", Scope.STOP, {200: TripSerializer}, body=AcknowledgeRequest, headers=_KEY)
    def post(self, request: Request, trip_id: str) -> Response:
        """Acknowledge a trip

        Says "seen, leave it stopped". It ends reminders and resumes nothing.
        """
        return self.decide_one(trip_id)


class ProbeTrip(Decision):
    command = StartProbe

    @operation("probe", Scope.RESUME, _RESUMED, body=ProbeRequest, headers=_KEY)
    def post(self, request: Request, trip_id: str) -> Response:
        """Start a probe

        Lets a few actions through for a few minutes. Even if they pass, the breaker then waits for a
        person. The answer is 202 while more people must send the same request.
        """
        return self.decide_one(trip_id)


class ReauthorizeTrip(Decision):
    command = Reauthorize

    @operation("reauthorize", Scope.RESUME, _RESUMED, body=ReauthorizeRequest, headers=_KEY)
    def post(self, request: Request, trip_id: str) -> Response:
        """Re-authorize a subject

        Closes the breaker and restarts the subject's meters, except its budgets. The answer is 202 while
        more people must send the same request.
        """
        return self.decide_one(trip_id)


class AcknowledgeTrips(Decision):
    command = Acknowledge

    @operation(
        "acknowledge_many",
        Scope.STOP,
        {200: BulkResultsSerializer},
        body=BulkAcknowledgeRequest,
        headers=_KEY,
    )
    def post(self, request: Request) -> Response:
        """Acknowledge many trips"""
        return self.decide_all()


class ProbeTrips(Decision):
    command = StartProbe

    @operation("probe_many", Scope.RESUME, {200: BulkResultsSerializer}, body=BulkProbeRequest, headers=_KEY)
    def post(self, request: Request) -> Response:
        """Start many probes"""
        return self.decide_all()


class ReauthorizeTrips(Decision):
    command = Reauthorize

    @operation(
        "reauthorize_many",
        Scope.RESUME,
        {200: BulkResultsSerializer},
        body=BulkReauthorizeRequest,
        headers=_KEY,
    )
    def post(self, request: Request) -> Response:
        """Re-authorize many subjects"""
        return self.decide_all()


def _status(answer: Decided | BreakerError) -> int:
    if isinstance(answer, BreakerError):
        return answer.status
    return 202 if answer.waiting else 200


def _batches(ids: list[str]) -> Iterator[list[str]]:
    """The ids for each transaction, all of one fleet: locking two fleets in one could deadlock."""
    fleet_of = dict(TripRow.objects.filter(id__in=ids).values_list("id", "fleet_id"))
    by_fleet = defaultdict(list)
    for trip_id in ids:
        by_fleet[fleet_of.get(trip_id)].append(trip_id)
    for group in by_fleet.values():
        for start in range(0, len(group), decisions.DECISIONS_PER_COMMIT):
            yield group[start : start + decisions.DECISIONS_PER_COMMIT]
