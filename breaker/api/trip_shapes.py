"""A trip, as the API shows it."""

from decimal import Decimal
from typing import Any, get_args

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from breaker.api import fields
from breaker.api.actions import ActionSerializer
from breaker.engine import quantities
from breaker.engine.commands import GrantRequest
from breaker.engine.errors import Invalid
from breaker.engine.parsing import parse_quantity
from breaker.engine.policy.file.parser import MAX_RULES
from breaker.engine.state.trips import State
from breaker.engine.values import is_absent
from breaker.engine.wording import echo
from breaker.store import decisions, links
from breaker.store.models import TripRow

STATES = get_args(State)


@extend_schema_field(
    {"anyOf": [fields.QUANTITY, {"type": "object", "additionalProperties": fields.QUANTITY}]}
)
class Grant(fields.Value):
    """A number, or one for each rule."""

    def to_internal_value(self, data: object) -> GrantRequest:
        if not isinstance(data, dict):
            return parse_quantity(data, self.name)
        if len(data) > MAX_RULES:
            raise Invalid(f"{self.name} names more than {MAX_RULES} rules.", field=self.name)
        given = {rule: amount for rule, amount in data.items() if not is_absent(amount)}
        return {
            rule.strip(): parse_quantity(amount, f"{self.name}.{echo(rule)}")
            for rule, amount in given.items()
        } or None

    def to_representation(self, value: Decimal | dict[str, Decimal]) -> str | dict[str, str]:
        if isinstance(value, dict):
            return {rule: quantities.text(amount) for rule, amount in value.items()}
        return quantities.text(value)


class SignatureSerializer(fields.Output):
    """A person's part in a decision."""

    actor = serializers.CharField()
    via = serializers.CharField(help_text="`session`, `token:ID` or `command line`.")
    at = fields.Time()
    reason = serializers.CharField()


class ApprovalSerializer(fields.Output):
    """A request that waits, for an hour, for other people to make the same one."""

    verb = serializers.CharField(help_text="`probe` or `reauthorize`.")
    by = SignatureSerializer(source="signature")
    grant = Grant(allow_null=True)
    actions = serializers.IntegerField(allow_null=True)
    minutes = fields.Quantity(allow_null=True)
    false_alarm = serializers.BooleanField()


class ProbeSerializer(fields.Output):
    verdict = serializers.CharField(
        allow_null=True, help_text="`passed`, `failed` or `expired`; null while it runs."
    )
    started_at = fields.Time()
    ends_at = fields.Time()
    actions = serializers.IntegerField(source="size", help_text="How many it may let through.")
    admitted = serializers.ListField(child=serializers.CharField(), help_text="The ids of those let through.")
    passed = serializers.IntegerField(help_text="How many of those ended well.")
    started_by = SignatureSerializer(source="signatures", many=True)
    ended_by = SignatureSerializer(
        allow_null=True, help_text="Who cut it short with a pause. Its `verdict` is then `failed`."
    )


class ScoredStepSerializer(fields.Output):
    at = fields.Time()
    action = serializers.CharField()
    finding = serializers.CharField(
        help_text="What the step brought, as words that follow the action's name."
    )
    score = fields.Quantity(help_text="The loop score with this step.")


class BriefTripSerializer(fields.Output):
    id = serializers.CharField()
    fleet = serializers.CharField(source="fleet.name")
    subject = serializers.CharField()
    state = serializers.ChoiceField(STATES)
    at = fields.Time(source="trip.at")
    detail = serializers.CharField(source="trip.detail", help_text="One sentence on what happened.")
    url = serializers.SerializerMethodField(help_text="Its page in the console.")
    rule = serializers.CharField(source="trip.rule", allow_null=True, help_text="Null for a pause.")
    signal = serializers.CharField(source="trip.signal", allow_null=True)
    unit = serializers.CharField(source="trip.unit", allow_null=True)
    observed = fields.Quantity(source="trip.observed", allow_null=True)
    limit = fields.Quantity(source="trip.limit", allow_null=True)
    policy_version = serializers.IntegerField(source="trip.policy_version")
    cause = ActionSerializer(source="trip.cause", allow_null=True)
    steps = ScoredStepSerializer(source="trip.steps", many=True, help_text="Those that made a loop score.")
    approvals = serializers.IntegerField(source="trip.approvals", help_text="How many people a resume needs.")
    pending = serializers.SerializerMethodField()
    paused = SignatureSerializer(source="trip.paused", allow_null=True)
    acknowledged = SignatureSerializer(source="trip.acknowledged", allow_null=True)
    probe = ProbeSerializer(source="trip.probe", allow_null=True, help_text="The latest one.")
    granted = serializers.DictField(source="trip.granted", child=fields.Quantity(), help_text="By rule.")
    closed_by = SignatureSerializer(source="trip.closed_by", many=True)
    false_alarm = serializers.BooleanField()
    ended_at = fields.Time(source="trip.ended_at", allow_null=True)
    supersedes = serializers.CharField(source="trip.supersedes", allow_null=True)
    superseded_by = serializers.CharField(source="trip.superseded_by", allow_null=True)
    probe_failure = serializers.CharField(
        source="trip.probe_failure", allow_null=True, help_text="Why the superseded trip's probe failed."
    )

    def get_url(self, row: TripRow) -> str:
        return links.trip(row.id)

    @extend_schema_field(ApprovalSerializer(many=True))
    def get_pending(self, row: TripRow) -> list[dict[str, Any]]:
        return [ApprovalSerializer(one).data for one in decisions.pending_approvals(row)]


class TripSerializer(BriefTripSerializer):
    """One opening of a subject's breaker. A list with `evidence=false` leaves out the evidence."""

    recent = ActionSerializer(
        source="evidence.recent", many=True, required=False, help_text="The last actions, newest first."
    )
    in_flight = ActionSerializer(
        source="evidence.in_flight", many=True, required=False, help_text="Up to 200 of the open permits."
    )
    in_flight_count = serializers.IntegerField(source="evidence.in_flight_count", required=False)
    warnings = fields.Warnings("After a pause: says so if the subject has never been seen.")
