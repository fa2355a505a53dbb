"""How close each subject is to its limits."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from breaker.api import fields
from breaker.api.base import Endpoint, operation
from breaker.api.paging import MAX_LIMIT, PageQuery, Pager, page_of
from breaker.engine import clock
from breaker.engine.decisions.readings import Reading, readings
from breaker.store import fleets
from breaker.store.models import Scope, SubjectRow

SUBJECTS_READ = 5 * MAX_LIMIT  # by one page; a subject may have no meter to show


class MeterSerializer(fields.Output):
    """What one rule has counted for one subject, as of now."""

    fleet = serializers.CharField()
    subject = serializers.CharField(source="reading.subject")
    rule = serializers.CharField(source="reading.rule.name")
    signal = serializers.CharField(source="reading.rule.signal")
    unit = serializers.CharField(source="reading.signal.unit")
    used = fields.Quantity(source="reading.used")
    reserved = fields.Quantity(source="reading.reserved", help_text="The estimates of open permits.")
    granted = fields.Quantity(source="reading.granted", help_text="Room that people have added.")
    limit = fields.Quantity(source="reading.limit", help_text="The rule's own, without what was granted.")
    judged = serializers.BooleanField(source="reading.judged", help_text="False below `min_actions`.")


class MeterQuery(PageQuery):
    fleet = fields.FleetName(required=False)
    subject = fields.Subject(required=False)
    rule = fields.Name(required=False)


class Meters(Endpoint):
    @operation("list_meters", Scope.READ, {200: page_of(MeterSerializer)}, query=MeterQuery)
    def get(self, request: Request) -> Response:
        """List meters

        A fleet's come in the order of their subjects' names. One page reads a bounded number of subjects,
        so it can be short, or empty, and still have a `next`.
        """
        pager = Pager(self, "name" if "fleet" in self.query else "-id")
        # A page may end among a subject's meters. Its cursor then also names the last rule shown.
        shown_up_to = pager.start[1] if pager.start and len(pager.start) > 1 else None
        rows = pager.rest(self._subjects(pager), again=shown_up_to is not None)[:SUBJECTS_READ]
        show, now = MeterSerializer().to_representation, clock.now()
        results: list[dict[str, Any]] = []
        last_shown = None
        for count, row in enumerate(rows.iterator(chunk_size=100), 1):
            position = pager.position(row)
            for reading in self._readings(row, now):
                if (
                    shown_up_to
                    and pager.start == [*position, shown_up_to]
                    and reading.rule.name <= shown_up_to
                ):
                    continue
                if len(results) == pager.limit:
                    return pager.respond(results, last_shown)
                results.append(show({"fleet": row.fleet.name, "reading": reading}))
                last_shown = [*position, reading.rule.name]
            if count == SUBJECTS_READ:
                return pager.respond(results, position)
        return pager.respond(results)

    def _subjects(self, pager: Pager) -> QuerySet[SubjectRow]:
        fleet, subject = self.query.get("fleet"), self.query.get("subject")
        rows = SubjectRow.objects.select_related("fleet")
        if fleet is None:
            if subject:
                return rows.filter(fleet__in=self.caller.fleets(), name=subject)
            return self.caller.filter(rows).filter(fleet__throwaway=False)
        if subject:
            return rows.filter(fleet=fleet, name=subject)
        kinds = {rule.per for rule in fleets.policy_of(fleet).rules if self._wants(rule.name)}
        wanted = SubjectRow.objects.filter(fleet=fleet, kind__in=kinds).values("id")
        if not wanted[SUBJECTS_READ:].exists():  # few enough to sort, so skip the runs around them
            return rows.filter(id__in=wanted)
        return pager.searchable(rows.filter(fleet=fleet)).filter(kind__in=kinds)

    def _readings(self, row: SubjectRow, now: clock.Instant) -> list[Reading]:
        found = readings(fleets.policy_of(row.fleet), row.name, row.subject, max(now, row.fleet.clock))
        return sorted((one for one in found if self._wants(one.rule.name)), key=lambda one: one.rule.name)

    def _wants(self, rule: str) -> bool:
        return "rule" not in self.query or rule.casefold() == self.query["rule"].casefold()
