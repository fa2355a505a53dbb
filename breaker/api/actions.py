"""What agents did."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields
from breaker.api.base import Endpoint, operation
from breaker.api.paging import Pager, PeriodQuery, page_of
from breaker.engine.parsing import export_action
from breaker.engine.state.actions import Action
from breaker.store.models import ActionRow, Fleet, Scope


@extend_schema_field({"type": "string", "enum": ["open", "settled", "lost"]})
class PermitState(fields.Value):
    pass


class ContentSerializer(fields.Output):
    """What is kept of `args`, `result` or `error`: fingerprints, and a preview with secrets masked."""

    preview = serializers.CharField()
    shape = serializers.CharField(required=False)
    intent = serializers.CharField(required=False)
    sketch = serializers.CharField(required=False)
    empty = serializers.BooleanField(required=False)
    core = serializers.CharField(required=False)
    outline = serializers.CharField(required=False)
    gist = serializers.CharField(required=False)

    def get_fields(self) -> dict[str, Any]:
        return {"$digest": serializers.CharField(), **super().get_fields()}


class ActionSerializer(fields.Output):
    """An action or an anomaly, in the form that `breaker replay` reads. Absent fields are left out."""

    id = serializers.CharField()
    at = fields.Time()
    agent = serializers.CharField()
    run = serializers.CharField(required=False)
    turn = serializers.CharField(required=False)
    action = serializers.CharField(required=False)
    kind = serializers.CharField(required=False, help_text="`tool`, `model` or `handoff`.")
    target = serializers.CharField(required=False)
    labels = serializers.DictField(child=serializers.CharField(), required=False)
    attempt = serializers.IntegerField(required=False)
    cost = fields.Quantity(required=False, help_text="An estimate until the action is settled.")
    tokens = fields.Quantity(required=False)
    amounts = serializers.DictField(child=fields.Quantity(), required=False)
    outcome = serializers.CharField(required=False, help_text="Absent while it is open, and if it was lost.")
    args = ContentSerializer(required=False)
    result = ContentSerializer(required=False)
    error = ContentSerializer(required=False)
    state = PermitState(required=False)
    grade = serializers.CharField(required=False)
    model = serializers.CharField(required=False)
    fallback_price = serializers.BooleanField(required=False, help_text="The model's price was not known.")
    probe = serializers.BooleanField(required=False, help_text="It took a slot of a probe.")
    expires_at = fields.Time(required=False, help_text="Only an action that asked has it.")
    anomaly = serializers.CharField(required=False)
    detail = ContentSerializer(required=False)

    def get_fields(self) -> dict[str, Any]:
        return {**super().get_fields(), "context": fields.Quantity(required=False)}  # DRF owns the attribute

    def to_representation(self, instance: Action) -> dict[str, Any]:
        return export_action(instance)


class ActionQuery(PeriodQuery):
    fleet = fields.FleetName(required=False)
    subject = fields.Subject(required=False, help_text="Only the actions that pass this breaker.")


class Actions(Endpoint):
    @operation("list_actions", Scope.READ, {200: page_of(ActionSerializer)}, query=ActionQuery)
    def get(self, request: Request) -> Response:
        """List actions

        Newest first, by when the server heard of them. One page searches a bounded stretch of history,
        so it can be short, or empty, and still have a `next`.
        """
        fleet, subject = self.query.get("fleet"), self.query.get("subject", "fleet")
        since, until = self.query.get("since"), self.query.get("until")
        rows = ActionRow.objects.only("number", "data")
        if fleet:
            pager = Pager(self, "-number")
            rows = rows.filter(fleet=fleet, number__gte=since or 0)  # `number` is never before `at`
            if subject.startswith(("agent:", "run:")):  # these have an index
                rows, subject = rows.through(subject), "fleet"
        else:
            pager, rows = Pager(self, "-id"), self.caller.filter(rows)
        if subject != "fleet" or since or until:
            rows = pager.searchable(rows).through(subject).filter(at__gte=since or 0)  # type: ignore[attr-defined]
        if until:
            rows = rows.filter(at__lt=until)
        if not fleet:
            rows = rows.exclude(fleet__in=Fleet.objects.filter(throwaway=True))
        return pager.page(rows, lambda row: export_action(row.action))
