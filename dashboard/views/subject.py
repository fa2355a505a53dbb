"""One agent, run or other subject: its state, its meters and what it did."""

from typing import NamedTuple

from django.db.models.functions import Lower
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from breaker.engine import clock
from breaker.engine.decisions.readings import readings
from breaker.engine.errors import Invalid
from breaker.engine.names import clean_subject, kind_of
from breaker.engine.state.subjects import Subject
from breaker.engine.state.totals import BAR_WIDTHS
from breaker.store import codec
from breaker.store.fleets import policy_of
from breaker.store.models import ActionRow, Fleet, Scope, SubjectRow, TripRow
from dashboard.frame import frame_of, with_fleet
from dashboard.paging import SIZE, Page, first, page_of, parameter
from dashboard.queries import activity
from dashboard.queries.states import statuses
from dashboard.scopes import requires
from dashboard.sorting import Column, order_of

TRIPS_SHOWN = 5
LEDGER_SIZE = 20
# Expressions, or SQLite would sort by walking the index of every agent's actions.
LEDGER_COLUMNS = {
    "from": Column("From", Lower("agent")),
    "to": Column("To", Lower("target")),
    "outcome": Column("Outcome", "outcome"),
    "at": Column("Time", "at", is_number=True),
}


class Steps(NamedTuple):
    """Which of a run's steps a page shows."""

    in_order: bool
    first: int
    last: int
    deleted: int  # by retention; known on the last page only


@requires(Scope.READ)
@require_safe
@with_fleet
def subject(request: HttpRequest, fleet: Fleet, prefix: str = "") -> HttpResponse:
    try:
        name = clean_subject(prefix + parameter(request, "name"))
    except Invalid as error:
        raise Http404(error.detail) from None
    row, kind = _row(fleet, name), kind_of(name)
    actions = ActionRow.objects.filter(fleet=fleet).order_by("-number")
    # Only these have an index; for the rest, a subject remembers its last few.
    indexed = kind in ("agent", "run", "fleet")
    own = actions.through(name) if indexed else actions.filter(number__in=row.subject.recent)
    in_order = (parameter(request, "order") or ("oldest" if kind == "run" else "newest")) != "newest"
    page = page_of(request, own.reverse() if in_order else own)
    meters = readings(policy_of(fleet), name, row.subject, clock.now())
    context = {
        "fleet": fleet,
        "subject": name,
        "kind": kind,
        "record": row.subject,
        "status": statuses([row], frame_of(request).kills)[0],
        "meters": [one for one in meters if one.rule.window.kind != "action" or one.used],
        "activity": activity.by_hour([row.subject]) if kind in BAR_WIDTHS else None,
        "page": page,
        "actions": [one.action for one in page.rows],
        "trips": first(
            TripRow.objects.brief().filter(fleet=fleet, subject=name).order_by("-at"), TRIPS_SHOWN
        ),
        "in_order": in_order,
        "is_cut": not indexed and row.subject.totals.actions > len(row.subject.recent),
    }
    if kind == "run":
        context["steps"] = _steps(page, row.subject, in_order)
        order = order_of(request, LEDGER_COLUMNS, "-at", "ledger")
        context["ledger"] = page_of(request, actions.through(name).filter(kind="handoff"), LEDGER_SIZE, order)
    return render(request, "dashboard/subject.html", context)


def _steps(page: Page[ActionRow], run: Subject, in_order: bool) -> Steps:
    before = (page.previous or 0) * SIZE
    last = before + len(page.rows)
    is_last_page = page.next is None and bool(page.rows or not before)
    return Steps(in_order, before + 1, last, max(int(run.totals.actions) - last, 0) if is_last_page else 0)


def _row(fleet: Fleet, name: str) -> SubjectRow:
    """A blank one if there is none: old trips name subjects that have since been forgotten."""
    row = SubjectRow.objects.filter(fleet=fleet, name=name).first()
    return row or SubjectRow(fleet=fleet, name=name, data=codec.SUBJECT.dump(Subject(first_at=0)))
