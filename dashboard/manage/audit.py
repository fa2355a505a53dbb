"""The audit log: filtered, checked and exported."""

from collections.abc import AsyncIterator, Callable
from datetime import UTC, date, datetime, time
from typing import Any

from asgiref.sync import sync_to_async
from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from breaker.engine.errors import Invalid
from breaker.engine.names import FLEET, clean_subject
from breaker.store import patrol
from breaker.store.audit import KINDS
from breaker.store.models import AuditEntry, Scope
from dashboard.frame import frame_of
from dashboard.manage import records
from dashboard.manage.entries import Entry, label_of
from dashboard.manage.forms import VERBATIM
from dashboard.manage.pages import render_form
from dashboard.scopes import requires

PAGE = 50
EXPORT_BATCH = 500
FORMATS = {
    "csv": ("text/csv; charset=utf-8", records.csv_header(), records.as_csv),
    "jsonl": ("application/x-ndjson", "", records.as_json_lines),
}


class Filters(forms.Form):
    fleet = forms.CharField(required=False, widget=forms.Select)
    kind = forms.ChoiceField(
        required=False, choices=[("", "Any"), *((kind, label_of(kind)) for kind in dict.fromkeys(KINDS))]
    )
    subject = forms.CharField(required=False, widget=forms.TextInput(VERBATIM))
    actor = forms.CharField(label="Who", required=False, widget=forms.TextInput(VERBATIM))
    since = forms.DateField(label="From (UTC)", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To (UTC)", required=False, widget=forms.DateInput({"type": "date"}))
    trip = forms.CharField(required=False, widget=forms.HiddenInput)
    before = forms.IntegerField(required=False, widget=forms.HiddenInput)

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

    def entries(self) -> QuerySet[AuditEntry]:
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
        return AuditEntry.objects.filter(**{lookup: value for lookup, value in lookups.items() if value})


@requires(Scope.READ)
def audit(request: HttpRequest) -> HttpResponse:
    form = Filters(request.GET)
    names = [fleet.name for fleet in frame_of(request).fleets]
    form.fields["fleet"].widget.choices = [("", "Any"), *((name, name) for name in names)]
    rows = form.entries().order_by("-number")
    if before := form.cleaned_data.get("before"):
        rows = rows.filter(number__lt=before)
    found = list(rows[: PAGE + 1])
    context: dict[str, Any] = {
        "entries": [Entry(row) for row in found[:PAGE]],
        "older": found[PAGE - 1].number if len(found) > PAGE else None,
        "is_filtered": any(request.GET.get(name) for name in form.fields if name != "before"),
        "newest": patrol.check_newest(),
        "checked_now": patrol.NEWEST,
        "patrol": patrol.state(),
    }
    return render_form(request, "manage/audit.html", form, **context)


@requires(Scope.READ)
def export(request: HttpRequest, extension: str) -> HttpResponseBase:
    form = Filters(request.GET)
    if not form.is_valid():
        return audit(request)
    content_type, header, write = FORMATS[extension]
    last = AuditEntry.objects.order_by("-number").values_list("number", flat=True).first() or 0
    name = f"breaker-audit-{timezone.now():%Y%m%d-%H%M%S}.{extension}"
    return StreamingHttpResponse(
        _stream(form.entries().filter(number__lte=last), header, write),
        content_type=content_type,
        headers={"Content-Disposition": content_disposition_header(as_attachment=True, filename=name)},
    )


async def _stream(
    entries: QuerySet[AuditEntry], header: str, write: Callable[[list[AuditEntry]], str]
) -> AsyncIterator[str]:
    """Asynchronous, or Django would gather it all in memory. No cursor stays open for a slow reader."""

    def batch(after: int) -> tuple[str, int | None]:
        rows = list(entries.filter(number__gt=after).order_by("number")[:EXPORT_BATCH])
        return write(rows), rows[-1].number if len(rows) == EXPORT_BATCH else None

    yield header
    after: int | None = 0
    while after is not None:
        text, after = await sync_to_async(batch)(after)
        yield text


def _on(day: date | None, at: time) -> datetime | None:
    return datetime.combine(day, at, UTC) if day else None
