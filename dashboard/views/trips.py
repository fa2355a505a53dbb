"""Every trip, past and present, and pausing by hand."""

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from breaker.engine.names import subject_phrase
from breaker.engine.state.trips import CURRENT
from breaker.store import decisions
from breaker.store.models import Scope, TripRow
from dashboard.forms.base import render_form
from dashboard.frame import frame_of
from dashboard.paging import page_of, parameter
from dashboard.scopes import access_of, actor, requires
from dashboard.views.kills import stop_form, warn_if_unknown

COLUMNS = {"fleet": "fleet__name", "subject": "subject", "rule": "rule"}
TABS = {
    "": ("All", Q()),
    "stopped": ("Stopped", Q(state__in=CURRENT)),
    "resumed": ("Resumed", Q(state="closed")),
    "false-alarm": ("False alarms", Q(false_alarm=True)),
}


@requires(Scope.READ)
@require_safe
def trips(request: HttpRequest) -> HttpResponse:
    tab = request.GET.get("show", "")
    tab = tab if tab in TABS else ""
    rows = access_of(request).filter(TripRow.objects.real())
    rows = rows.brief().filter(TABS[tab][1]).select_related("fleet").order_by("-at")
    narrowed = {name: value for name in COLUMNS if (value := parameter(request, name))}
    rows = rows.filter(**{COLUMNS[name]: value for name, value in narrowed.items()})
    if words := parameter(request, "q"):
        rows = rows.filter(
            Q(subject__icontains=words) | Q(rule__icontains=words) | Q(target__icontains=words)
        )
    context = {
        "page": page_of(request, rows),
        "tabs": [(name, label) for name, (label, _) in TABS.items()],
        "tab": tab,
        "narrowed": narrowed,
    }
    return render(request, "dashboard/trips.html", context)


@requires(Scope.STOP)
def pause(request: HttpRequest) -> HttpResponse:
    form = stop_form(request, initial={"fleet": frame_of(request).fleet})
    if not form.is_valid():
        return render_form(request, "dashboard/pause.html", form)
    fleet, subject, reason = (form.cleaned_data[name] for name in ("fleet", "subject", "reason"))
    decided = decisions.pause(fleet, subject, actor(request), reason)
    what = subject_phrase(subject)
    messages.success(
        request, f"Paused {what}." if decided.opened else f"Nothing to pause: {what} was already stopped."
    )
    warn_if_unknown(request, fleet, subject)
    return redirect("console:trip", decided.trip.id)
