"""Actions that wait for a person, and the decisions on them."""

from collections.abc import Callable
from typing import Any, get_args

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields, idempotency
from breaker.api.base import Endpoint, operation
from breaker.api.paging import Pager, PeriodQuery, page_of, within_period
from breaker.api.trip_shapes import SignatureSerializer
from breaker.engine import clock
from breaker.engine.state.holds import Hold, HoldState
from breaker.store import holds, links
from breaker.store.accounts.access import Access
from breaker.store.models import HoldRow, Scope

STATES = get_args(HoldState)


class HoldSerializer(fields.Output):
    """One action that a rule keeps waiting for a person."""

    id = serializers.CharField()
    fleet = serializers.CharField(source="fleet.name")
    state = serializers.SerializerMethodField()
    at = fields.Time()
    expires_at = fields.Time(source="lapses_at", allow_null=True, help_text="While it waits, or is unused.")
    url = serializers.SerializerMethodField(help_text="Its page in the console.")
    rule = serializers.CharField(source="hold.rule")
    subject = serializers.CharField(source="hold.subject", help_text="What that rule counts for.")
    detail = serializers.CharField(source="hold.detail", help_text="One sentence on why it is held.")
    policy_version = serializers.IntegerField(source="hold.policy_version")
    agent = serializers.CharField()
    run = serializers.CharField(source="hold.action.run", allow_null=True)
    action = serializers.CharField(source="hold.action.action")
    target = serializers.CharField(source="hold.action.target", allow_null=True)
    labels = serializers.DictField(source="hold.action.labels", child=serializers.CharField())
    grade = serializers.CharField(source="hold.action.grade")
    cost = fields.Quantity(source="hold.action.cost")
    tokens = fields.Quantity(source="hold.action.tokens")
    amounts = serializers.DictField(source="hold.action.amounts", child=fields.Quantity())
    args = serializers.JSONField(
        read_only=True,
        allow_null=True,
        help_text="With secrets masked. A part that cannot be seen is an object with `$digest`.",
    )
    args_complete = serializers.BooleanField(read_only=True, help_text="False if some part cannot be seen.")
    approvals = serializers.IntegerField(source="hold.approvals", help_text="How many people it needs.")
    approved_by = serializers.SerializerMethodField()
    denied_by = SignatureSerializer(source="hold.denied_by", allow_null=True)
    decided_at = fields.Time(source="hold.decided_at", allow_null=True)
    permit = serializers.CharField(
        source="hold.permit", allow_null=True, help_text="The action that used it."
    )

    def to_representation(self, instance: HoldRow) -> dict[str, Any]:
        arguments = holds.arguments_of(instance)
        shown: dict[str, Any] = super().to_representation(instance)
        return shown | {"args": arguments.value, "args_complete": arguments.complete}

    @extend_schema_field({"type": "string", "enum": list(STATES)})
    def get_state(self, row: HoldRow) -> str:
        return row.hold.state_at(clock.now())

    def get_url(self, row: HoldRow) -> str:
        return links.hold(row.id)

    @extend_schema_field(SignatureSerializer(many=True))
    def get_approved_by(self, row: HoldRow) -> list[dict[str, Any]]:
        return [SignatureSerializer(one).data for one in holds.approvals_of(row)]


class HoldQuery(PeriodQuery):
    fleet = fields.FleetName(required=False)
    state = fields.Choices(choices=STATES, required=False)
    agent = fields.Name(required=False)


class ApproveRequest(fields.Input):
    reason = fields.Reason()


class DenyRequest(fields.Input):
    reason = fields.StopReason()


class Holds(Endpoint):
    @operation("list_holds", Scope.READ, {200: page_of(HoldSerializer)}, query=HoldQuery)
    def get(self, request: Request) -> Response:
        """List holds"""
        query = self.query
        rows = self.caller.filter(HoldRow.objects.real().select_related("fleet"))
        if "fleet" in query:
            rows = rows.filter(fleet=query["fleet"])
        if "agent" in query:
            rows = rows.filter(agent=query["agent"].lower())
        if query.get("state"):
            rows = rows.in_states(*query["state"])
        pager = Pager(self, "-at", "-id")
        # Masking costs more than reading, so a page of large arguments ends early.
        return pager.page(within_period(rows, query), HoldSerializer, lambda row: 16 * len(row.arguments))


class HoldEndpoint(Endpoint):
    def find(self, hold_id: str) -> HoldRow:
        return self.caller.find(HoldRow.objects.select_related("fleet"), self.scope, "hold", hold_id)

    def decide_once(self, decide: Callable[[Access, HoldRow, str], Hold]) -> Response:
        """Only the status is kept under an Idempotency-Key: the arguments must not outlive their hold."""

        def status() -> Response:
            hold = decide(self.caller, self.found, self.body["reason"])
            return Response({}, 202 if hold.state == "waiting" else 200)

        response = idempotency.once(self, status)
        response.data = HoldSerializer(self.find(self.found.id)).data
        return response


class OneHold(HoldEndpoint):
    @operation("get_hold", Scope.READ, {200: HoldSerializer})
    def get(self, request: Request, hold_id: str) -> Response:
        """Read a hold"""
        return Response(HoldSerializer(self.found).data)


class Approve(HoldEndpoint):
    @operation(
        "approve_hold",
        Scope.RESUME,
        {200: HoldSerializer, 202: HoldSerializer},
        body=ApproveRequest,
        headers=[idempotency.KEY],
    )
    def post(self, request: Request, hold_id: str) -> Response:
        """Approve a hold

        Admits that very action once, within an hour. The answer is 202 until enough different people have.
        """
        return self.decide_once(holds.approve)


class Deny(HoldEndpoint):
    @operation("deny_hold", Scope.STOP, {200: HoldSerializer}, body=DenyRequest, headers=[idempotency.KEY])
    def post(self, request: Request, hold_id: str) -> Response:
        """Deny a hold

        The agent is told the reason. An approval that has not been used can be taken back this way.
        """
        return self.decide_once(holds.deny)
