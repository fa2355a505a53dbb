"""The kill switch, and releasing it."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from breaker.engine.errors import Conflict
from breaker.engine.names import FLEET
from breaker.store import kills as switch
from breaker.store import mistyped
from breaker.store.models import Fleet, Kill, Scope, TripRow
from dashboard.forms.base import ReasonForm, posted, render_form
from dashboard.forms.stops import StopForm
from dashboard.frame import frame_of
from dashboard.paging import page_of
from dashboard.scopes import access_of, actor, requires
from dashboard.sorting import Column, order_of

SHOWN = 20
COLUMNS = {
    "subject": Column("Subject", "subject"),
    "actor": Column("Killed by", "actor"),
    "at": Column("Killed", "at", is_number=True),
    "released_by": Column("Released by", "released_by"),
    "released_at": Column("Released", "released_at", is_number=True),
}


@requires(Scope.READ, post=Scope.STOP)
def kills(request: HttpRequest) -> HttpResponse:
    frame = frame_of(request)
    form = stop_form(request, all_label=frame.all_fleets.capitalize())
    if form.is_valid():
        fleet, subject, reason = (form.cleaned_data[name] for name in ("fleet", "subject", "reason"))
        switch.engage_as(frame.access, fleet or None, subject, reason)
        warn_if_unknown(request, fleet, subject)
        return redirect("console:kills")
    released = frame.access.kills().real().filter(released_at__isnull=False).select_related("fleet")
    page = page_of(request, released, SHOWN, order_of(request, COLUMNS, "-released_at", "released"))
    return render_form(request, "dashboard/kills.html", form, page=page)


@requires(Scope.RESUME)
def release(request: HttpRequest, kill_id: str) -> HttpResponse:
    kill = access_of(request).kill(kill_id, Scope.RESUME)
    form, frame = ReasonForm(posted(request)), frame_of(request)
    if form.is_valid():
        try:
            switch.release(kill.id, actor(request), form.cleaned_data["reason"])
            text = "Released the kill."
        except Conflict:
            kill.refresh_from_db()
            text = f"{kill.released_by} has already released the kill."
        messages.success(request, f"{text} Breakers that had tripped are still open.")
        for one in _covering(kill, frame.kills):
            messages.warning(request, f"Nothing resumes yet: {one.actor}'s kill covers the same work.")
        return redirect("console:kills")
    fleets: list[Fleet] = [kill.fleet] if kill.fleet else frame.fleets
    return render_form(
        request,
        "dashboard/release.html",
        form,
        kill=kill,
        others=[one for one in frame.kills if one != kill and (not one.fleet or one.fleet in fleets)],
        is_covered=bool(_covering(kill, frame.kills)),
        open_trips=TripRow.objects.current().filter(fleet__in=fleets).count(),
        in_flight_count=dict(frame.kills_in_flight).get(kill),
    )


def _covering(kill: Kill, engaged: list[Kill]) -> list[Kill]:
    """The other kills that stop everything that this one does."""
    return [
        one
        for one in engaged
        if one != kill and one.fleet_id in (None, kill.fleet_id) and one.subject in (FLEET, kill.subject)
    ]


def stop_form(request: HttpRequest, **options: Any) -> StopForm:
    """It offers the fleets that the person may stop. Naming another is a 404 or a 403."""
    frame = frame_of(request)
    if name := request.POST.get("fleet"):
        frame.access.fleet(name, Scope.STOP)
    return StopForm(posted(request), frame.stoppable, **options)


def warn_if_unknown(request: HttpRequest, fleet: str, subject: str) -> None:
    covered = access_of(request).fleets(Scope.STOP)
    for text in mistyped.warnings(covered.filter(name=fleet) if fleet else covered, subject):
        messages.warning(request, text)
