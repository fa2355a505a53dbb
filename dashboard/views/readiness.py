"""A fleet's checklist, and its drills."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from breaker.engine.errors import BreakerError
from breaker.jobs import drills
from breaker.store.models import DrillSchedule, Fleet, Scope
from breaker.tuning.readiness import checklist
from dashboard.frame import with_fleet
from dashboard.navigation import fleet_url
from dashboard.paging import first
from dashboard.scopes import actor, requires

LISTED_DRILLS = 6
ORDER = ("failing", "unknown", "ready")


class ScheduleForm(forms.Form):
    every_hours = forms.TypedChoiceField(
        label="Schedule",
        choices=[("", "Never"), *DrillSchedule.Every.choices],
        coerce=int,
        empty_value=None,
        required=False,
    )


@requires(Scope.READ)
@require_safe
@with_fleet
def readiness(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    items = sorted(checklist(fleet), key=lambda item: ORDER.index(item.state))
    schedule = DrillSchedule.objects.filter(fleet=fleet).first()
    context = {
        "fleet": fleet,
        "items": items,
        "failing": sum(item.state == "failing" for item in items),
        "drills": first(fleet.drills.order_by("-id"), LISTED_DRILLS),
        "schedule": schedule,
        "form": ScheduleForm(initial={"every_hours": schedule and schedule.every_hours}),
    }
    return render(request, "dashboard/readiness.html", context)


@requires(Scope.STOP)
@require_POST
@with_fleet
def run_drill(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    try:
        drill = drills.run(fleet, actor(request))
    except BreakerError as error:
        messages.error(request, error.detail)
    else:
        messages.add_message(request, messages.SUCCESS if drill.passed else messages.ERROR, drill.summary)
    return redirect(fleet_url("readiness", fleet))


@requires(Scope.ADMIN)
@require_POST
@with_fleet
def schedule_drills(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    form = ScheduleForm(request.POST)
    if form.is_valid():
        drills.schedule(fleet, form.cleaned_data["every_hours"], actor(request))
        messages.success(request, "The schedule is saved.")
    else:
        messages.error(request, "Choose a schedule from the list.")
    return redirect(fleet_url("readiness", fleet))
