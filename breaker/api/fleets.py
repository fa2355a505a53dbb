"""Fleets and the versions of their policies."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields
from breaker.api.base import Endpoint, operation
from breaker.api.paging import PageQuery, Pager, page_of
from breaker.engine.errors import Invalid, NotFound
from breaker.engine.parsing import decode_policy
from breaker.store import fleets, models
from breaker.store.models import Scope


class BriefFleetSerializer(fields.Output):
    name = serializers.CharField()
    version = serializers.IntegerField(source="policy_version", help_text="Of its policy, from 1.")
    created_at = fields.Time()


class FleetSerializer(BriefFleetSerializer):
    policy = serializers.SerializerMethodField(help_text="YAML.")
    mode = serializers.SerializerMethodField(help_text="`enforce` or `observe`.")

    def get_policy(self, fleet: models.Fleet) -> str:
        return fleets.current_version(fleet).text

    def get_mode(self, fleet: models.Fleet) -> str:
        return fleets.policy_of(fleet).mode


class BriefPolicyVersionSerializer(fields.Output):
    version = serializers.IntegerField(source="number")
    at = fields.Time()
    author = serializers.CharField()
    reason = serializers.CharField()


class PolicyVersionSerializer(BriefPolicyVersionSerializer):
    policy = serializers.CharField(source="text", help_text="YAML.")


@extend_schema_field(
    {"type": "string", "examples": ["rules:\n  - {name: budget, signal: spend, limit: 5}\n"]}
)
class PolicyText(fields.Value):
    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            raise Invalid("policy must be YAML text, in a JSON string.", field="policy")
        return decode_policy(data)


class FleetRequest(fields.Input):
    keep_blank = ("policy",)  # an empty file must be told so, not taken for "no change"

    policy = PolicyText(required=False, help_text="If absent, a new fleet gets the starter policy.")
    reason = fields.Reason(default="")
    based_on = fields.Count(
        required=False, help_text="The version that you edited. If a newer one has come, the answer is 409."
    )


class Fleets(Endpoint):
    @operation("list_fleets", Scope.READ, {200: page_of(BriefFleetSerializer)}, query=PageQuery)
    def get(self, request: Request) -> Response:
        """List fleets"""
        return Pager(self, "-id").page(models.Fleet.objects.real(), BriefFleetSerializer)


class Fleet(Endpoint):
    @operation("get_fleet", Scope.READ, {200: FleetSerializer})
    def get(self, request: Request, name: str) -> Response:
        """Read a fleet and its policy"""
        return Response(FleetSerializer(fleets.get(name)).data)

    @operation("put_fleet", Scope.ADMIN, {200: FleetSerializer, 201: FleetSerializer}, body=FleetRequest)
    def put(self, request: Request, name: str) -> Response:
        """Create a fleet or set its policy

        A mistake in the policy changes nothing, and `problems` gives each with its line.
        No edit closes a breaker.
        """
        body = self.body
        saved = fleets.save(
            name, body.get("policy"), self.caller.actor, body["reason"], based_on=body.get("based_on")
        )
        return Response(FleetSerializer(saved.fleet).data, 201 if saved.created else 200)


class PolicyVersions(Endpoint):
    @operation(
        "list_policy_versions", Scope.READ, {200: page_of(BriefPolicyVersionSerializer)}, query=PageQuery
    )
    def get(self, request: Request, name: str) -> Response:
        """List a policy's versions"""
        rows = fleets.get(name).policies.defer("text", "slots")
        return Pager(self, "-number").page(rows, BriefPolicyVersionSerializer)


class PolicyVersion(Endpoint):
    @operation("get_policy_version", Scope.READ, {200: PolicyVersionSerializer})
    def get(self, request: Request, name: str, version: int) -> Response:
        """Read a version of a policy"""
        found = fleets.get(name).policies.filter(number=version).first()
        if found is None:
            raise NotFound("This fleet's policy has no such version.")
        return Response(PolicyVersionSerializer(found).data)
