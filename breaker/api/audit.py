"""The audit log."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields
from breaker.api.base import Endpoint, operation
from breaker.api.paging import Pager, PeriodQuery, page_of, within_period
from breaker.store import audit
from breaker.store.audit import background_check
from breaker.store.models import AuditEntry, Scope


class AuditEntrySerializer(fields.Output):
    number = serializers.IntegerField(help_text="Its place in the chain, from 1.")
    kind = serializers.CharField()
    at = fields.Time()
    actor = serializers.CharField(help_text="A person's name, or `system`.")
    via = fields.TextOrNull(help_text="`session`, `token:ID` or `command line`.")
    reason = serializers.CharField()
    fleet = fields.TextOrNull(help_text="Null if it concerns all fleets, or none.")
    subject = fields.TextOrNull()
    trip = fields.TextOrNull()
    mac = serializers.CharField(help_text="The chain's head as of this entry.")
    problem = serializers.SerializerMethodField(help_text="Null if the entry and its link verified just now.")

    def get_problem(self, entry: AuditEntry) -> str | None:
        problem = self.context["problems"].get(entry.number)
        return f"This entry {problem}." if problem else None

    def get_fields(self) -> dict[str, serializers.Field]:  # type: ignore[type-arg]
        details = serializers.DictField(help_text="What else the kind records, such as what was in flight.")
        return {**super().get_fields(), "data": details}  # DRF owns the attribute


class VerificationSerializer(fields.Output):
    intact = serializers.BooleanField()
    problem = fields.TextOrNull(help_text="The first bad entry, and what is wrong with it.")
    number = serializers.IntegerField(help_text="Of the newest entry that verified just now.")
    head = fields.TextOrNull(help_text="Its `mac`. Kept elsewhere, it shows a tail that is cut later.")
    checked_in_full_at = fields.Time(allow_null=True, help_text="Null until the first round has ended.")


class AuditQuery(PeriodQuery):
    fleet = fields.FleetName(required=False)
    kind = fields.Choices(choices=audit.KINDS, required=False)
    subject = fields.Subject(required=False)
    actor = fields.Name(required=False)
    trip = fields.Name(required=False)


class Audit(Endpoint):
    @operation("list_audit", Scope.READ, {200: page_of(AuditEntrySerializer)}, query=AuditQuery)
    def get(self, request: Request) -> Response:
        """List the audit log"""
        query = self.query
        rows = self.caller.audit_entries().filter(
            **{key: query[key] for key in query.keys() & {"subject", "trip"}}
        )
        if "fleet" in query:
            rows = rows.filter(fleet=query["fleet"].name)
        if "actor" in query:
            rows = rows.filter(actor__in={query["actor"], query["actor"].lower()})
        if query.get("kind"):
            rows = rows.filter(kind__in=query["kind"])
        rows = within_period(rows, query)
        page = Pager(self, "-number").page(rows, lambda entry: entry, weigh=lambda entry: len(entry.text))
        entries = page.data["results"]
        checked = {"problems": background_check.check_shown(entries)}
        page.data["results"] = AuditEntrySerializer(entries, many=True, context=checked).data
        return page


class Verification(Endpoint):
    @operation("get_audit_verification", Scope.READ, {200: VerificationSerializer})
    def get(self, request: Request) -> Response:
        """See whether the audit log verifies

        The newest entries are checked now. A background job goes through the whole chain in rounds.
        """
        self.caller.require(Scope.READ, None)
        newest, rounds = background_check.check_newest(), background_check.state()
        problem = rounds.problem or newest.problem
        found = {"intact": not problem, "problem": problem, "number": newest.number, "head": newest.head}
        return Response(VerificationSerializer(found | {"checked_in_full_at": rounds.ended_at or None}).data)
