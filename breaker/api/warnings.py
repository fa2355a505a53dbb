"""The warnings that the console shows on Now."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields
from breaker.api.base import Endpoint, operation
from breaker.jobs import health
from breaker.store.models import Scope


class NoticeSerializer(fields.Output):
    code = serializers.CharField(help_text="Such as `no_channel`, `drill_failed` or `audit_broken`.")
    detail = serializers.CharField(source="text")
    fleet = fields.TextOrNull(help_text="The first fleet that it is about.")


class WarningsSerializer(fields.Output):
    results = NoticeSerializer(many=True)


class WarningQuery(fields.Query):
    fleet = fields.FleetName(required=False)


class Warnings(Endpoint):
    @operation("list_warnings", Scope.READ, {200: WarningsSerializer}, query=WarningQuery)
    def get(self, request: Request) -> Response:
        """See why Breaker might not stop an agent, or tell anyone"""
        fleets = [self.query["fleet"]] if "fleet" in self.query else list(self.caller.fleets())
        return Response(WarningsSerializer({"results": health.warnings(fleets)}).data)
