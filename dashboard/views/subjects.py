"""Searchable lists of agents, runs and the other things that can be stopped."""

import re

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Lower, Substr
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from breaker.store.models import Scope, SubjectRow
from dashboard.frame import chosen_fleet, frame_of
from dashboard.paging import page_of, parameter
from dashboard.queries.states import STATES, state_rank, statuses
from dashboard.scopes import requires
from dashboard.searching import showing
from dashboard.sorting import Column, order_of
from dashboard.templatetags.console import BADGES

TABS = {"agent": "Agents", "target": "Targets", "action": "Actions", "labels": "Labels"}
COLUMNS = {
    "name": Column("Name", "name"),
    "state": Column("State", "state"),
    "agent": Column("Last agent", "agent"),
    "actions": Column("Actions", "actions", is_number=True),
    "errors": Column("Errors", "errors", is_number=True),
    "spend": Column("Spend", "spend", is_number=True),
    "seen_at": Column("Last seen", "seen_at", is_number=True),
}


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
    fleet, kills = chosen_fleet(request), frame_of(request).kills
    of_kind = Q(kind__startswith="labels.") if kind == "labels" else Q(kind=kind)
    rows = SubjectRow.objects.filter(of_kind, fleet=fleet).alias(state=state_rank(fleet, kills))
    columns = dict(COLUMNS)
    if kind != "run":
        del columns["agent"]
        columns["name"] = Column("Name", Lower("name"))  # by the index of names, SQLite would pass every run
    order = order_of(request, columns, "-seen_at")
    page = page_of(request, _searched(rows, kind, parameter(request, "q")), order=order)
    context |= {"fleet": fleet, "kind": kind, "page": page, "listed": statuses(page.rows, kills)}
    return render(request, "dashboard/subjects.html", context)


def _searched(rows: QuerySet[SubjectRow], kind: str, words: str) -> QuerySet[SubjectRow]:
    """Names are stored after their kind, which "agent" must not match, though "agent:bot" may."""
    own_name = F("name") if ":" in words else Substr("name", len(kind) + 2)
    words = re.sub(rf"(?i)^{kind} ", "", words)  # as in a page's title
    labels = {BADGES[state][0]: Q(state=rank) for rank, state in enumerate(STATES)}
    if kind == "run":
        labels["Agent"] = ~Q(agent="")  # which a phone puts before the last agent's name
    return rows.alias(own_name=own_name).filter(showing(words, ("own_name", "agent"), labels))
