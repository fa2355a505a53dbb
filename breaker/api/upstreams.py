"""Upstreams. No answer holds a key or a header's value."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields
from breaker.api.base import Endpoint, operation
from breaker.api.fleets import FleetEndpoint
from breaker.api.paging import PageQuery, Pager, page_of
from breaker.engine.errors import Invalid
from breaker.store import models, upstreams
from breaker.store.models import Scope

_PATHS_HELP = "Further paths to let through, such as `/files*`. Each call is an action named by its path."


class UpstreamSerializer(fields.Output):
    name = serializers.CharField(help_text="Agents reach it at `/proxy/NAME`.")
    fleet = serializers.CharField()
    api = serializers.CharField(help_text="`openai`, `anthropic`, `gemini` or `mcp`.")
    url = serializers.CharField()
    has_key = serializers.BooleanField(help_text="If not, the client's own credential is passed on.")
    header_names = serializers.ListField(child=serializers.CharField())
    tools = serializers.CharField(help_text="`ask` or `ignore`.")
    created_at = fields.Time()
    updated_at = fields.Time()
    updated_by = serializers.CharField()
    first_call_at = fields.Time(allow_null=True)
    error = serializers.SerializerMethodField(help_text="Why the proxy cannot use it.")

    def get_fields(self) -> dict[str, Any]:
        passes = serializers.ListField(child=serializers.CharField(), source="passes", help_text=_PATHS_HELP)
        return {**super().get_fields(), "pass": passes}  # a keyword cannot name an attribute

    def get_error(self, upstream: models.Upstream) -> str | None:
        return upstreams.problem(upstream) or None


@extend_schema_field({"type": "string"})
class Text(fields.Value):
    """Left for the store to check, whose errors never repeat a secret."""

    def to_internal_value(self, data: object) -> str:
        if not isinstance(data, str):
            raise Invalid(f"{self.name} must be text.", field=self.name)
        return data


@extend_schema_field({"type": "object", "additionalProperties": {"type": "string"}})
class Headers(fields.Value):
    def to_internal_value(self, data: object) -> dict[str, str]:
        if not (isinstance(data, dict) and all(isinstance(value, str) for value in data.values())):
            raise Invalid("headers must be a JSON object whose values are text.", field="headers")
        return data


@extend_schema_field({"type": "array", "items": {"type": "string", "examples": ["/files*"]}})
class Patterns(fields.Value):
    def to_internal_value(self, data: object) -> list[str]:
        patterns = data.split(",") if isinstance(data, str) else data
        if not (isinstance(patterns, list) and all(isinstance(pattern, str) for pattern in patterns)):
            raise Invalid('pass must be a list of patterns, such as ["/files*"].', field="pass")
        return patterns


class UpstreamRequest(fields.Input):
    keep_blank = ("key",)

    api = Text(help_text="`openai` (any compatible server too), `anthropic`, `gemini` or `mcp`.")
    url = Text(help_text="What the client's base URL would have been.")
    key = Text(required=False, help_text="If absent, the stored one stays. Empty text removes it.")
    headers = Headers(required=False, help_text="Sent with each request. If absent, the stored ones stay.")
    tools = Text(required=False, help_text="`ask` (default), or `ignore` if something else asks for them.")

    def get_fields(self) -> dict[str, Any]:
        return {
            **super().get_fields(),
            "pass": Patterns(required=False, source="passes", help_text=_PATHS_HELP),
        }


class Upstreams(FleetEndpoint):
    @operation("list_upstreams", Scope.READ, {200: page_of(UpstreamSerializer)}, query=PageQuery)
    def get(self, request: Request, name: str) -> Response:
        """List a fleet's upstreams"""
        return Pager(self, "-id").page(upstreams.listed().filter(fleet=self.found), UpstreamSerializer)


class Upstream(Endpoint):
    def find(self, name: str, upstream: str) -> models.Fleet:
        fleet = self.caller.fleet(name, self.scope)
        if self.scope == Scope.ADMIN:
            self.caller.require(Scope.ADMIN, None)  # the server will fetch from the address
        return fleet

    @operation("get_upstream", Scope.READ, {200: UpstreamSerializer})
    def get(self, request: Request, name: str, upstream: str) -> Response:
        """Read an upstream"""
        return Response(UpstreamSerializer(upstreams.get(self.found.id, upstream)).data)

    @operation(
        "put_upstream", Scope.ADMIN, {200: UpstreamSerializer, 201: UpstreamSerializer}, body=UpstreamRequest
    )
    def put(self, request: Request, name: str, upstream: str) -> Response:
        """Add or change an upstream

        This is for administrators of the whole installation. The key and headers are stored encrypted and
        never shown. A new `url` needs them again.
        """
        saved, created = upstreams.save(self.found, upstream, self.caller.actor, **self.body)
        return Response(UpstreamSerializer(saved).data, 201 if created else 200)

    @operation("delete_upstream", Scope.ADMIN, {204: None})
    def delete(self, request: Request, name: str, upstream: str) -> Response:
        """Delete an upstream

        This is for administrators of the whole installation.
        """
        upstreams.delete(upstreams.get(self.found.id, upstream), self.caller.actor)
        return Response(status=204)
