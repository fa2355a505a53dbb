"""The kill switch."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields, idempotency
from breaker.api.base import Endpoint, operation
from breaker.api.paging import PageQuery, Pager, page_of
from breaker.store import kills, mistyped, models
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
    warnings = fields.Warnings("When it is made: says so if the subject has never been seen.")
    kills = serializers.DictField(
        child=serializers.CharField(),
        required=False,
        help_text="If the request was split into your fleets: each kill's id, by fleet. This is the first.",
    )

    @extend_schema_field({"type": "string", "enum": list(STATES)})
    def get_state(self, kill: models.Kill) -> str:
        return "released" if kill.released_at else "engaged"


class KillQuery(PageQuery):
    fleet = fields.FleetName(required=False, help_text="Its own kills, and those of all fleets.")
    subject = fields.Subject(required=False)
    state = fields.Choices(choices=STATES, required=False)


class KillRequest(fields.Input):
    fleet = fields.FleetName(required=False, help_text="If absent, all fleets that you may stop.")
    subject = fields.Subject(default="fleet")
    reason = fields.StopReason()


class ReleaseRequest(fields.Input):
    reason = fields.Reason()


class Kills(Endpoint):
    @operation("list_kills", Scope.READ, {200: page_of(KillSerializer)}, query=KillQuery)
    def get(self, request: Request) -> Response:
        """List kills"""
        rows = self.caller.kills().select_related("fleet")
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

        Refuses every later ask and cancels work in flight. **An empty body kills all fleets**, or each one
        that you may stop.
        The answer is 200 if your kill of this subject is already engaged.
        """
        response = idempotency.stop_once(self, self._engage, still_holds=_is_engaged)
        covered = self.caller.fleets(Scope.STOP)
        if "fleet" in self.body:
            covered = covered.filter(id=self.body["fleet"].id)
        response.data["warnings"] = mistyped.warnings(covered, self.body["subject"])
        return response

    def _engage(self) -> Response:
        fleet = self.body["fleet"].name if "fleet" in self.body else None
        made = kills.engage_as(self.caller, fleet, self.body["subject"], self.body["reason"])
        shown = KillSerializer(made[0][0]).data
        if fleet is None and shown["fleet"]:
            shown["kills"] = {str(kill.fleet): kill.id for kill, _ in made}
        return Response(shown, 201 if any(is_new for _, is_new in made) else 200)


class KillEndpoint(Endpoint):
    def find(self, kill_id: str) -> models.Kill:
        return self.caller.kill(kill_id, self.scope)


class Kill(KillEndpoint):
    @operation("get_kill", Scope.READ, {200: KillSerializer})
    def get(self, request: Request, kill_id: str) -> Response:
        """Read a kill"""
        return Response(KillSerializer(self.found).data)


class Release(KillEndpoint):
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
    ids = list(kill.get("kills", {}).values()) or [kill["id"]]
    return models.Kill.objects.engaged().filter(id__in=ids).count() == len(ids)
