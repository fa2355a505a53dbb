"""What surrounds every page: navigation, the choice of fleet, and what is stopped."""

from functools import cached_property, wraps
from typing import Any

from django.db.models import Exists, OuterRef
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import render

from breaker.store.models import ActionRow, Fleet, HoldRow, Kill, Scope, TripRow, User
from dashboard import navigation
from dashboard.queries.in_flight import open_permits
from dashboard.scopes import View, access_of, guard_of, named_fleet


class Frame:
    """Lazy, so that a page pays only for the parts that it shows."""

    def __init__(self, request: HttpRequest) -> None:
        self.request = request
        self.access = access_of(request)

    @cached_property
    def sections(self) -> list[navigation.Entry]:
        return navigation.entries(self.request.path)

    @cached_property
    def fleets(self) -> list[Fleet]:
        return list(self.access.fleets())

    @cached_property
    def stoppable(self) -> list[Fleet]:
        return [fleet for fleet in self.fleets if Scope.STOP in self.access.scopes_in(fleet)]

    @property
    def all_fleets(self) -> str:
        """What a kill that names no fleet covers."""
        return "all fleets" if Scope.STOP in self.access.scopes_in(None) else "all your fleets"

    @cached_property
    def fleet(self) -> Fleet | None:
        """The one named in the address, or else the one last chosen, or else the first that is in use."""
        by_name = {fleet.name: fleet for fleet in self.fleets}
        for name in (named_fleet(self.request), self.request.session.get("fleet")):
            if name in by_name:
                return by_name[name]
        in_use = self.access.fleets().filter(Exists(ActionRow.objects.filter(fleet=OuterRef("id"))))
        return in_use.first() or next(iter(self.fleets), None)

    @cached_property
    def kills(self) -> list[Kill]:
        return list(self.access.kills().engaged().real().select_related("fleet").order_by("-at"))

    @cached_property
    def kills_in_flight(self) -> list[tuple[Kill, int]]:
        """Each engaged kill, with how many of the permits that it covers are still open."""
        counts = open_permits(self.access, {kill.subject for kill in self.kills})
        return [(kill, counts[kill.fleet_id, kill.subject]) for kill in self.kills]

    @cached_property
    def waiting(self) -> int:
        """How many trips nobody has acknowledged."""
        return self.access.filter(TripRow.objects.real()).current().filter(acknowledged=False).count()

    @cached_property
    def held(self) -> int:
        """How many holds wait for a person."""
        return self.access.filter(HoldRow.objects.real()).waiting().count()

    @property
    def to_decide(self) -> int:
        return self.waiting + self.held

    @cached_property
    def title_prefix(self) -> str:
        return (f"({self.to_decide}) " if self.to_decide else "") + ("Killed · " if self.kills else "")


def frame_of(request: HttpRequest) -> Frame:
    frame: Frame = vars(request).setdefault("_frame", Frame(request))
    return frame


def chosen_fleet(request: HttpRequest) -> Fleet | None:
    """The fleet that a page is about, remembered for the next page. None only if there are no fleets."""
    fleet = frame_of(request).fleet
    if name := named_fleet(request):
        if fleet is None or fleet.name != name:
            raise Http404("There is no such fleet.")
        if request.session.get("fleet") != name and "HX-Request" not in request.headers:
            request.session["fleet"] = name
    if fleet:
        guard_of(request).enter(fleet)
    return fleet


def with_fleet(view: View) -> View:
    """Give the view its chosen fleet. Until there is one, the page says how to make it."""

    @wraps(view)
    def wrapper(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
        if fleet := chosen_fleet(request):
            return view(request, fleet, **arguments)
        return render(request, "dashboard/no_fleet.html", status=404 if request.method == "POST" else 200)

    return wrapper


def context(request: HttpRequest) -> dict[str, object]:
    """`can` holds the person's scopes in the page's fleet, or on a page about several, in any of them."""
    if not isinstance(getattr(request, "user", None), User):  # an error page may come before the middleware
        return {"frame": None, "can": {}}
    guard = guard_of(request)
    return {
        "frame": frame_of(request),
        "can": dict.fromkeys(guard.scopes, True),
        "can_anywhere": dict.fromkeys(guard.access.scopes_anywhere, True),
        "can_everywhere": dict.fromkeys(guard.access.scopes_in(None), True),
    }
