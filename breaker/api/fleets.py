"""Fleets and the versions of their policies."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields
from breaker.api.base import Endpoint, operation
from breaker.api.paging import PageQuery, Pager, page_of
from breaker.engine.errors import Invalid
from breaker.engine.parsing import decode_policy, parse_policy
from breaker.engine.policy.model import Policy
from breaker.store import fleets, models, warnings
from breaker.store.models import Scope


class BriefFleetSerializer(fields.Output):
    name = serializers.CharField()
    version = serializers.IntegerField(source="policy_version", help_text="Of its policy, from 1.")
    created_at = fields.Time()


class FleetSerializer(BriefFleetSerializer):
    """After a dry run, the fleet as it would be."""

    name = serializers.CharField(source="fleet.name")
    version = serializers.IntegerField(source="version.number", help_text="Of its policy, from 1.")
    created_at = fields.Time(source="fleet.created_at")
    policy = serializers.CharField(source="version.text", help_text="YAML.")
    mode = serializers.CharField(help_text="`enforce` or `observe`.")
    warnings = serializers.ListField(
        child=serializers.CharField(), help_text="What in the policy is legal, but may not be meant."
    )
    changed = serializers.BooleanField(required=False, help_text="After a dry run: whether it is a change.")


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


class FleetQuery(fields.Query):
    dry_run = fields.Flag(default=False, help_text="Checks the policy and stores nothing. Success is a 200.")


class FleetEndpoint(Endpoint):
    """For routes under `fleets/<name>`."""

    found: models.Fleet

    def find(self, name: str, **path: Any) -> models.Fleet | None:
        return self.caller.fleet(name, self.scope)


class Fleets(Endpoint):
    @operation("list_fleets", Scope.READ, {200: page_of(BriefFleetSerializer)}, query=PageQuery)
    def get(self, request: Request) -> Response:
        """List fleets"""
        return Pager(self, "-id").page(self.caller.fleets(), BriefFleetSerializer)


class Fleet(FleetEndpoint):
    def find(self, name: str, **path: Any) -> models.Fleet | None:
        return self.caller.fleet_to_save(name) if self.request.method == "PUT" else super().find(name)

    @operation("get_fleet", Scope.READ, {200: FleetSerializer})
    def get(self, request: Request, name: str) -> Response:
        """Read a fleet and its policy"""
        return Response(_show(self.found, fleets.current_version(self.found), fleets.policy_of(self.found)))

    @operation(
        "put_fleet",
        Scope.ADMIN,
        {200: FleetSerializer, 201: FleetSerializer},
        query=FleetQuery,
        body=FleetRequest,
    )
    def put(self, request: Request, name: str) -> Response:
        """Create a fleet or set its policy

        A mistake in the policy changes nothing, and `problems` gives each with its line.
        No edit closes a breaker.
        """
        text, based_on = self.body.get("policy"), self.body.get("based_on")
        if self.query["dry_run"]:
            saved = fleets.preview(name, text, based_on=based_on)
            policy = parse_policy(saved.version.text) if saved.changed else fleets.policy_of(saved.fleet)
            return Response(_show(saved.fleet, saved.version, policy, changed=saved.changed))
        saved = fleets.save(name, text, self.caller.actor, self.body["reason"], based_on=based_on)
        shown = _show(saved.fleet, saved.version, fleets.policy_of(saved.fleet))
        return Response(shown, 201 if saved.created else 200)


class PolicyVersions(FleetEndpoint):
    @operation(
        "list_policy_versions", Scope.READ, {200: page_of(BriefPolicyVersionSerializer)}, query=PageQuery
    )
    def get(self, request: Request, name: str) -> Response:
        """List a policy's versions"""
        rows = self.found.policies.defer("text", "slots")
        return Pager(self, "-number").page(rows, BriefPolicyVersionSerializer)


class PolicyVersion(FleetEndpoint):
    @operation("get_policy_version", Scope.READ, {200: PolicyVersionSerializer})
    def get(self, request: Request, name: str, version: int) -> Response:
        """Read a version of a policy"""
        return Response(PolicyVersionSerializer(fleets.version_of(self.found, version)).data)


def _show(fleet: models.Fleet, version: models.PolicyVersion, policy: Policy, **more: bool) -> dict[str, Any]:
    texts = [notice.text for notice in warnings.about_policy(policy, fleet)]
    return FleetSerializer(
        {"fleet": fleet, "version": version, "mode": policy.mode, "warnings": texts, **more}
    ).data
