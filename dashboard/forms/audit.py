"""The filters of the audit log."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, time

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from breaker.engine.errors import Invalid
from breaker.engine.names import FLEET, clean_subject
from breaker.store.accounts.access import Access
from breaker.store.audit import KINDS
from breaker.store.models import AuditEntry, Fleet
from dashboard.forms.base import VERBATIM
from dashboard.queries.entries import label_of


class AuditForm(forms.Form):
    fleet = forms.CharField(required=False, widget=forms.Select)
    kind = forms.ChoiceField(
        required=False, choices=[("", "Any"), *((kind, label_of(kind)) for kind in KINDS)]
    )
    subject = forms.CharField(required=False, widget=forms.TextInput(VERBATIM))
    actor = forms.CharField(label="Who", required=False, widget=forms.TextInput(VERBATIM))
    since = forms.DateField(label="From (UTC)", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To (UTC)", required=False, widget=forms.DateInput({"type": "date"}))
    trip = forms.CharField(required=False, widget=forms.HiddenInput)
    before = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict, fleets: Sequence[Fleet]) -> None:
        super().__init__(data)
        self.fields["fleet"].widget.choices = [("", "Any"), *((fleet.name, fleet.name) for fleet in fleets)]

    @property
    def in_use(self) -> list[forms.BoundField]:
        return [field for field in self if field.value() and field.name != "before"]

    def clean_subject(self) -> list[str]:
        """A bare name finds the agent, run, action or target of that name."""
        typed = self.cleaned_data["subject"]
        if not typed:
            return []
        is_bare = ":" not in typed and typed.lower() != FLEET
        meant = [f"{kind}:{typed}" for kind in ("agent", "run", "action", "target")] if is_bare else [typed]
        try:
            return [clean_subject(each) for each in meant]
        except Invalid as error:
            raise forms.ValidationError(error.detail) from None

    def entries(self, access: Access) -> QuerySet[AuditEntry]:
        if not self.is_valid():
            return AuditEntry.objects.none()
        given = self.cleaned_data
        lookups = {
            "fleet": given["fleet"].lower(),
            "kind": given["kind"],
            "subject__in": given["subject"],
            "actor__in": given["actor"] and {given["actor"], given["actor"].lower()},
            "trip": given["trip"],
            "at__gte": _on(given["since"], time.min),
            "at__lte": _on(given["until"], time.max),
        }
        return access.audit_entries().filter(**{lookup: value for lookup, value in lookups.items() if value})


def _on(day: date | None, at: time) -> datetime | None:
    return datetime.combine(day, at, UTC) if day else None
