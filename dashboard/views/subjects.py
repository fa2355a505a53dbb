"""Searchable lists of agents, runs and the other things that can be stopped."""

from django.db.models import F, Q
from django.db.models.functions import Substr
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from breaker.store.models import ActionRow, Fleet, Scope, SubjectRow
from dashboard.frame import chosen_fleet, frame_of
from dashboard.paging import page_of, parameter
from dashboard.queries.states import SubjectStatus, statuses
from dashboard.scopes import requires
from dashboard.sorting import order_of

TABS = {"agent": "Agents", "target": "Targets", "action": "Actions", "labels": "Labels"}
COLUMNS = ("name", "actions", "errors", "spend", "seen_at")


@requires(Scope.READ)
@require_safe
def agents(request: HttpRequest) -> HttpResponse:
    kind = request.GET.get("kind", "")
    kind = kind if kind in TABS else "agent"
    return _listing(request, kind, {"title": TABS[kind], "tabs": TABS})


@requires(Scope.READ)
@require_safe
def runs(request: HttpRequest) -> HttpResponse:
    return _listing(request, "run", {"title": "Runs"})


def _listing(request: HttpRequest, kind: str, context: dict[str, object]) -> HttpResponse:
    fleet = chosen_fleet(request)
    of_kind = Q(kind__startswith="labels.") if kind == "labels" else Q(kind=kind)
    order = order_of(request, COLUMNS, "-seen_at")
    rows = SubjectRow.objects.filter(of_kind, fleet=fleet).order_by(order.of(order.column), order.of("id"))
    if words := parameter(request, "q"):
        # Stored names start with their kind, which "agent" must not match, though "agent:bot" may.
        own_name = F("name") if ":" in words else Substr("name", len(kind) + 2)
        rows = rows.alias(own_name=own_name).filter(own_name__icontains=words)
    page = page_of(request, rows)
    listed = statuses(page.rows, frame_of(request).kills)
    agents = _last_agents(fleet, listed) if kind == "run" else {}
    context |= {
        "fleet": fleet,
        "kind": kind,
        "order": order,
        "page": page,
        "listed": [(one, agents.get(one.row.name)) for one in listed],
    }
    return render(request, "dashboard/subjects.html", context)


def _last_agents(fleet: Fleet | None, runs: list[SubjectStatus]) -> dict[str, str]:
    numbers = [number for one in runs for number in one.row.subject.recent[-1:]]
    actions = ActionRow.objects.filter(fleet=fleet, number__in=numbers).values_list("run", "agent")
    return {f"run:{run}": agent for run, agent in actions}
