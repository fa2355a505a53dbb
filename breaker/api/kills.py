"""The kill switch."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields, idempotency
from breaker.api.base import Endpoint, operation
from breaker.api.paging import PageQuery, Pager, page_of
from breaker.engine.errors import NotFound
from breaker.store import kills, models
from breaker.store.free_text import storable
from breaker.store.models import Scope

STATES = ("engaged", "released")


class KillSerializer(fields.Output):
    """One actor's pull of the kill switch."""

    id = serializers.CharField()
    fleet = serializers.CharField(allow_null=True, help_text="Null covers all fleets, later ones too.")
    subject = serializers.CharField()
    state = serializers.SerializerMethodField()
    at = fields.Time()
    actor = serializers.CharField()
    via = serializers.CharField(help_text="`session`, `token:ID` or `command line`.")
    reason = serializers.CharField()
    released_at = fields.Time(allow_null=True)
    released_by = fields.TextOrNull()
    release_reason = fields.TextOrNull()

    @extend_schema_field({"type": "string", "enum": list(STATES)})
    def get_state(self, kill: models.Kill) -> str:
        return "released" if kill.released_at else "engaged"


class KillQuery(PageQuery):
    fleet = fields.FleetName(required=False, help_text="Its own kills, and those of all fleets.")
    subject = fields.Subject(required=False)
    state = fields.Choices(choices=STATES, required=False)


class KillRequest(fields.Input):
    fleet = fields.FleetName(required=False, help_text="If absent, all fleets.")
    subject = fields.Subject(default="fleet")
    reason = fields.StopReason()


class ReleaseRequest(fields.Input):
    reason = fields.Reason()


class Kills(Endpoint):
    @operation("list_kills", Scope.READ, {200: page_of(KillSerializer)}, query=KillQuery)
    def get(self, request: Request) -> Response:
        """List kills"""
        rows = models.Kill.objects.select_related("fleet")
        rows = rows.covering(self.query["fleet"]) if "fleet" in self.query else rows.real()
        if "subject" in self.query:
            rows = rows.filter(subject=self.query["subject"])
        if len(states := self.query.get("state", ())) == 1:
            rows = rows.filter(released_at__isnull="engaged" in states)
        return Pager(self, "-id").page(rows, KillSerializer)

    @operation(
        "kill",
        Scope.STOP,
        {201: KillSerializer, 200: KillSerializer},
        body=KillRequest,
        headers=[idempotency.KEY],
    )
    def post(self, request: Request) -> Response:
        """Engage the kill switch

        Refuses every later ask and cancels work in flight. **An empty body kills all fleets.**
        The answer is 200 if your kill of this subject is already engaged.
        """
        return idempotency.stop_once(self, self._engage, still_holds=_is_engaged)

    def _engage(self) -> Response:
        fleet = self.body["fleet"].name if "fleet" in self.body else None
        kill, is_new = kills.engage(self.caller.actor, fleet, self.body["subject"], self.body["reason"])
        return Response(KillSerializer(kill).data, 201 if is_new else 200)


class Kill(Endpoint):
    @operation("get_kill", Scope.READ, {200: KillSerializer})
    def get(self, request: Request, kill_id: str) -> Response:
        """Read a kill"""
        kill = models.Kill.objects.select_related("fleet").filter(id=storable(kill_id)).first()
        if kill is None:
            raise NotFound("There is no such kill.")
        return Response(KillSerializer(kill).data)


class Release(Endpoint):
    @operation("release", Scope.RESUME, {200: KillSerializer}, body=ReleaseRequest, headers=[idempotency.KEY])
    def post(self, request: Request, kill_id: str) -> Response:
        """Release a kill

        Other people's kills stay engaged, and tripped breakers stay open.
        """

        def release() -> Response:
            return Response(
                KillSerializer(kills.release(kill_id, self.caller.actor, self.body["reason"])).data
            )

        return idempotency.once(self, release)


def _is_engaged(kill: dict[str, Any]) -> bool:
    return models.Kill.objects.engaged().filter(id=kill["id"]).exists()
