"""The audit log: filtered, checked and exported."""

from collections.abc import AsyncIterator, Callable
from typing import Any

from asgiref.sync import sync_to_async
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from breaker.store.audit import background_check
from breaker.store.models import AuditEntry, Scope
from dashboard import exports
from dashboard.forms.audit import AuditForm
from dashboard.forms.base import render_form
from dashboard.frame import frame_of
from dashboard.paging import page_of
from dashboard.queries.entries import Entry
from dashboard.scopes import access_of, requires
from dashboard.sorting import Column, order_of

EXPORT_BATCH = 500
COLUMNS = {  # each has an index that ends in the number
    "number": Column("Time", "number", is_number=True),
    "kind": Column("Kind", "kind"),
    "subject": Column("Subject", "subject"),
    "fleet": Column("Fleet", "fleet"),
    "actor": Column("Who", "actor"),
}
FORMATS = {
    "csv": ("text/csv; charset=utf-8", exports.csv_header(), exports.as_csv),
    "jsonl": ("application/x-ndjson", "", exports.as_json_lines),
}


@requires(Scope.READ)
def audit(request: HttpRequest) -> HttpResponse:
    form = AuditForm(request.GET, frame_of(request).fleets)
    rows = form.entries(access_of(request))
    if before := form.cleaned_data.get("before"):
        rows = rows.filter(number__lt=before)
    order = order_of(request, COLUMNS, "-number")
    page = page_of(request, rows, order=order)
    is_newest_first = order.column == "number" and order.descending
    problems = background_check.check_shown(page.rows)
    newest, rounds = background_check.check_newest(), background_check.state()
    context: dict[str, Any] = {
        "entries": [Entry(row, problems.get(row.number, "")) for row in page.rows],
        "page": page,
        # Pages by number stay put while entries are added at the top.
        "older": page.rows[-1].number if is_newest_first and page.next else None,
        "newest": newest,
        "checked_now": background_check.NEWEST,
        "full_check": rounds,
        "problem": rounds.problem or background_check.first_damage(problems) or newest.problem,
    }
    return render_form(request, "dashboard/audit.html", form, **context)


@requires(Scope.READ)
def export(request: HttpRequest, extension: str) -> HttpResponseBase:
    form = AuditForm(request.GET, frame_of(request).fleets)
    if not form.is_valid():
        return audit(request)
    content_type, header, write = FORMATS[extension]
    last = AuditEntry.objects.order_by("-number").values_list("number", flat=True).first() or 0
    name = f"breaker-audit-{timezone.now():%Y%m%d-%H%M%S}.{extension}"
    return StreamingHttpResponse(
        _stream(form.entries(access_of(request)).filter(number__lte=last), header, write),
        content_type=content_type,
        headers={"Content-Disposition": content_disposition_header(as_attachment=True, filename=name)},
    )


async def _stream(
    entries: QuerySet[AuditEntry], header: str, write: Callable[[list[dict[str, Any]]], str]
) -> AsyncIterator[str]:
    """Asynchronous, or Django would gather it all in memory. No cursor stays open for a slow reader."""

    def batch(after: int) -> tuple[str, int | None]:
        rows = list(entries.filter(number__gt=after).order_by("number")[:EXPORT_BATCH])
        problems = background_check.check_shown(rows)
        text = write([exports.record_of(row, problems.get(row.number, "")) for row in rows])
        return text, rows[-1].number if len(rows) == EXPORT_BATCH else None

    yield header
    after: int | None = 0
    while after is not None:
        text, after = await sync_to_async(batch)(after)
        yield text
