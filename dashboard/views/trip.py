"""A trip: its evidence, and the decision on it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from breaker.engine.decisions.colleagues import AlreadyDone
from breaker.engine.errors import BreakerError
from breaker.store import decisions
from breaker.store.models import Scope, TripRow
from dashboard.forms.decisions import DecisionForm
from dashboard.frame import frame_of
from dashboard.queries.evidence import Evidence
from dashboard.scopes import actor, check, find, requires


@requires(Scope.READ, post=Scope.STOP)
def trip(request: HttpRequest, trip_id: str) -> HttpResponse:
    row = _row(request, trip_id)
    if request.method != "POST":
        return _page(request, row, _form(row))
    form = _form(row, request.POST)
    if form.verb != "acknowledge":
        check(request, Scope.RESUME)
    if not form.is_valid():
        return _page(request, row, form, status=400)
    try:
        [command] = form.commands(actor(request))
        decided = decisions.decide(command)
    except AlreadyDone as done:
        messages.success(request, done.detail)
    except BreakerError as error:
        return _refused(request, row, form, error)
    else:
        if decided.waiting:
            text = f"Your approval is recorded. Nothing changes until {decided.trip.approvals} people agree."
            messages.info(request, text)
    return redirect("console:trip", row.id)


def _row(request: HttpRequest, trip_id: str) -> TripRow:
    return find(request, TripRow.objects.real().select_related("fleet"), trip_id)


def _form(row: TripRow, data: QueryDict | None = None, reason: str = "") -> DecisionForm:
    return DecisionForm(data, row.fleet, row.rule, [row], reason=reason)


def _refused(request: HttpRequest, row: TripRow, form: DecisionForm, error: BreakerError) -> HttpResponse:
    """Say why, and keep the reason. If the trip has moved on, show it and its form as they are now."""
    row = _row(request, error.extra.get("trip") or row.id)
    if error.code in ("stale", "probe_running"):
        form = _form(row, reason=form.cleaned_data["reason"])
    return _page(request, row, form, status=error.status, refusal=error.detail)


def _page(
    request: HttpRequest, row: TripRow, form: DecisionForm, status: int = 200, refusal: str = ""
) -> HttpResponse:
    context = {
        "fleet": row.fleet,
        "subject": row.subject,
        "trip": row.trip,
        "evidence": Evidence(row, frame_of(request).kills),
        "form": form,
        "refusal": refusal,
    }
    return render(request, "dashboard/trip.html", context, status=status)
