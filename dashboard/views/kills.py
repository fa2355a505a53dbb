"""The kill switch, and releasing it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from breaker.engine.errors import BreakerError
from breaker.engine.names import FLEET
from breaker.store import kills as switch
from breaker.store.models import Fleet, Kill, Scope, SubjectRow, TripRow
from dashboard import wording
from dashboard.forms.base import ReasonForm, posted, render_form
from dashboard.forms.stops import StopForm
from dashboard.frame import frame_of
from dashboard.scopes import actor, requires

SHOWN = 20


@requires(Scope.READ, post=Scope.STOP)
def kills(request: HttpRequest) -> HttpResponse:
    form = StopForm(posted(request), frame_of(request).fleets, allow_all=True)
    if form.is_valid():
        fleet, subject, reason = (form.cleaned_data[name] for name in ("fleet", "subject", "reason"))
        switch.engage(actor(request), fleet or None, subject, reason)
        warn_if_unknown(request, fleet, subject)
        return redirect("console:kills")
    released = Kill.objects.real().filter(released_at__isnull=False).select_related("fleet")
    return render_form(
        request, "dashboard/kills.html", form, released=released.order_by("-released_at")[:SHOWN]
    )


@requires(Scope.RESUME)
def release(request: HttpRequest, kill_id: str) -> HttpResponse:
    kill = get_object_or_404(Kill.objects.real().select_related("fleet"), id=kill_id)
    form = ReasonForm(posted(request))
    status = 400 if form.is_bound else 200
    if form.is_valid():
        try:
            switch.release(kill.id, actor(request), form.cleaned_data["reason"])
        except BreakerError as error:
            form.add_error(None, error.detail)
            status = error.status
            kill.refresh_from_db()
        else:
            messages.success(request, "Released the kill. Breakers that had tripped are still open.")
            return redirect("console:kills")
    frame = frame_of(request)
    fleets: list[Fleet] = [kill.fleet] if kill.fleet else frame.fleets
    context = {
        "kill": kill,
        "form": form,
        "others": [one for one in frame.kills if one != kill and (not one.fleet or one.fleet in fleets)],
        "open_trips": TripRow.objects.current().filter(fleet__in=fleets).count(),
        "in_flight_count": dict(frame.kills_in_flight).get(kill),
    }
    return render(request, "dashboard/release.html", context, status=status)


def warn_if_unknown(request: HttpRequest, fleet: str, subject: str) -> None:
    """A stop of a mistyped name succeeds, and stops nothing."""
    fleets = [one for one in frame_of(request).fleets if fleet in ("", one.name)]
    rows = SubjectRow.objects.filter(fleet__in=fleets, name=subject)
    if subject != FLEET and not any(row.subject.recent for row in rows):
        text = f"Breaker has not heard of {wording.phrase(subject)}. The stop holds, but check the spelling."
        messages.warning(request, text)
