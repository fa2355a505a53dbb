"""Now: what is stopped and why. It covers every fleet, so that no choice of fleet hides a stop."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from breaker.store.models import HoldRow, Scope, TripRow
from dashboard.frame import frame_of
from dashboard.queries import activity, groups, overview
from dashboard.queries.warnings import warnings
from dashboard.scopes import requires

GROUPS_SHOWN = 20
MEMBERS_SHOWN = 4
HOLDS_SHOWN = 5


@requires(Scope.READ)
@require_safe
def now(request: HttpRequest) -> HttpResponse:
    frame = frame_of(request)
    stopped = groups.current(frame.access.filter(TripRow.objects.real()))
    waiting = [group for group in stopped if not group.key.acknowledged]
    seen = [group for group in stopped if group.key.acknowledged]
    groups.load([*waiting[:GROUPS_SHOWN], *seen[:GROUPS_SHOWN]], MEMBERS_SHOWN)
    held = frame.access.filter(HoldRow.objects.real()).waiting().brief().select_related("fleet")
    spending = overview.spending(frame.fleets)
    heard = {one.fleet for one in spending}
    live_count, live_agents = overview.live_agents(frame.fleets, frame.kills)
    context = {
        "stopped_count": sum(group.size for group in stopped),
        "waiting": waiting[:GROUPS_SHOWN],
        "acknowledged": seen[:GROUPS_SHOWN],
        "not_shown": sum(group.size for group in stopped if not group.shown),
        "holds": held.order_by("at")[:HOLDS_SHOWN] if frame.held else [],
        "holds_not_shown": max(frame.held - HOLDS_SHOWN, 0),
        "warnings": warnings(frame.fleets),
        "near": overview.near_limits(frame.fleets),
        "spending": spending,
        "silent": [fleet for fleet in frame.fleets if fleet not in heard],
        "activity": activity.by_hour(one.subject for one in spending),
        "live_count": live_count,
        "live_agents": live_agents,
    }
    return render(request, "dashboard/now.html", context)


@requires(Scope.READ)
@require_safe
def status(request: HttpRequest) -> HttpResponse:
    """The live parts of the frame, for pages that have none of their own."""
    return render(request, "dashboard/status.html")
