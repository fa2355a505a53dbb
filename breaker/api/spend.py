"""Who spent what."""

from datetime import date

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields
from breaker.api.base import Endpoint, operation
from breaker.api.paging import PageQuery, Pager
from breaker.engine.values import parse_choice
from breaker.store import spreadsheets
from breaker.store.models import Scope
from breaker.store.spend.periods import parse_day
from breaker.store.spend.report import parse_grouping, report


@extend_schema_field({"type": "string", "format": "date"})
class Day(fields.Value):
    def to_internal_value(self, data: object) -> date:
        return parse_day(data, self.name)


@extend_schema_field({"type": "string", "examples": ["agent,model"]})
class Grouping(fields.Value):
    repeatable = True

    def to_internal_value(self, data: object) -> tuple[str, ...]:
        return parse_grouping(str(data))


@extend_schema_field({"type": "string", "enum": ["json", "csv"]})
class Format(fields.Value):
    def to_internal_value(self, data: object) -> str | None:
        return parse_choice(data, self.name, ("json", "csv"))


class SpendQuery(PageQuery):
    fleet = fields.FleetName(required=False)
    since = Day(required=False, help_text="In each fleet's time zone. By default, the first of the month.")
    until = Day(required=False, help_text="Excluded.")
    by = Grouping(
        default=(), help_text="Any of day, month, fleet, agent, model and action, and at most one labels.KEY."
    )
    format = Format(default="json", help_text="CSV holds every row, on one page.")


class SpendTotalSerializer(fields.Output):
    cost = fields.Quantity(help_text="In USD.")
    estimated = fields.Quantity(
        help_text="The part that rests on an estimate, a default or the fallback price."
    )
    actions = serializers.IntegerField()
    tokens = serializers.IntegerField()
    input = serializers.IntegerField(help_text="Input tokens, cached ones included.")
    cached = serializers.IntegerField()
    output = serializers.IntegerField()


class SpendRowSerializer(SpendTotalSerializer):
    """It also has a field for each name in `by`, which is null where the actions lack that name."""


class SpendReportSerializer(fields.Output):
    results = SpendRowSerializer(many=True, help_text="The costliest first.")
    total = SpendTotalSerializer(help_text="Of all pages.")
    next = serializers.URLField(allow_null=True, help_text="Follow it until it is null.")


ANSWERS = {(200, "application/json"): SpendReportSerializer, (200, "text/csv"): OpenApiTypes.STR}


class Spend(Endpoint):
    @operation("get_spend", Scope.READ, ANSWERS, query=SpendQuery)
    def get(self, request: Request) -> HttpResponse:
        """Report spend

        An action counts once it is reported or its permit is lost. A late report corrects the totals.
        """
        query = self.query
        fleets = [query["fleet"]] if "fleet" in query else self.caller.fleets()
        found = report(fleets, query["by"], query.get("since"), query.get("until"))
        if query["format"] == "csv":
            return spreadsheets.download(found.as_csv(), "spend.csv")
        pager = Pager(self, "row")
        start = pager.start[0] if pager.start else 0
        stop = start + pager.limit
        page = pager.respond(found.as_json(start, stop), [stop] if stop < len(found.rows) else None)
        return Response(
            {"results": page.data["results"], "total": found.total.as_json(), "next": page.data["next"]}
        )
