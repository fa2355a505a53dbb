"""Every trip, past and present, and pausing by hand."""

from django.contrib import messages
from django.db.models import Case, Q, When
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from breaker.engine.names import FLEET, subject_phrase
from breaker.engine.state.trips import CURRENT
from breaker.store import decisions
from breaker.store.models import Scope, TripRow
from dashboard.forms.base import render_form
from dashboard.frame import frame_of
from dashboard.paging import page_of, parameter
from dashboard.scopes import access_of, actor, requires
from dashboard.searching import showing
from dashboard.sorting import Column, order_of
from dashboard.views.kills import stop_form, warn_if_unknown

NARROWING = {"fleet": "fleet__name", "subject": "subject", "rule": "rule"}
TABS = {
    "": ("All", Q()),
    "stopped": ("Stopped", Q(state__in=CURRENT)),
    "resumed": ("Resumed", Q(state="closed")),
    "false-alarm": ("False alarms", Q(false_alarm=True)),
}
# What a row shows beside its stored text. A stopped trip's probe and approvals are only in its data.
LABELS = {
    "The whole fleet": Q(subject=FLEET),
    "Fleet": Q(fleet__isnull=False),  # which a phone puts before its name
    "Paused by hand": Q(rule=""),
    "Stopped": Q(state="open"),
    "Partly approved": Q(state="open", data__contains='"pending":'),
    "Probe passed": Q(state="open", data__contains='"verdict":"passed"'),
    "Probe expired": Q(state="open", data__contains='"verdict":"expired"'),
    "Probe failed": Q(state="open", data__contains='"supersedes":'),
    "Probe ended": Q(state="open", data__contains='"supersedes":') & Q(data__contains='"paused":'),
    "Probing": Q(state="half_open"),
    "Resumed by": Q(state="closed"),
    "Superseded": Q(state="superseded"),
    "False alarm": Q(false_alarm=True),
}
SEARCHED = ("subject", "sentence", "rule", "target", "fleet__name", "resumed_by")
COLUMNS = {
    "subject": Column("Subject", Lower("subject")),
    "state": Column(
        "State",
        Case(
            When(state="open", then=0),
            When(state="half_open", then=1),
            When(state="closed", then=2),
            default=3,
        ),
    ),
    "sentence": Column("What happened", Lower("sentence")),
    "rule": Column("Rule", Lower("rule")),
    "fleet": Column("Fleet", "fleet__name"),
    "resumed_by": Column("Resumed by", "resumed_by"),
    "at": Column("Opened", "at", is_number=True),
}


@requires(Scope.READ)
@require_safe
def trips(request: HttpRequest) -> HttpResponse:
    tab = request.GET.get("show", "")
    tab = tab if tab in TABS else ""
    rows = access_of(request).filter(TripRow.objects.real())
    rows = rows.brief().filter(TABS[tab][1]).select_related("fleet")
    narrowed = {name: value for name in NARROWING if (value := parameter(request, name))}
    rows = rows.filter(**{NARROWING[name]: value for name, value in narrowed.items()})
    rows = rows.filter(showing(parameter(request, "q"), SEARCHED, LABELS))
    has_several = len(frame_of(request).fleets) > 1
    columns = {name: column for name, column in COLUMNS.items() if name != "fleet" or has_several}
    context = {
        "page": page_of(request, rows, order=order_of(request, columns, "-at")),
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
    what, trip = subject_phrase(subject), decided.trip
    if trip.paused and trip.supersedes:
        text = f"The probe is ended, and {what} stays stopped."
    else:
        text = f"Paused {what}." if trip.paused else f"Nothing to pause: {what} was already stopped."
    messages.success(request, text)
    warn_if_unknown(request, fleet, subject)
    return redirect("console:trip", decided.trip.id)
