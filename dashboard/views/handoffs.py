"""Who hands work to whom, and which pairs pass it back and forth."""

import math
from collections import Counter
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from breaker.store.models import Fleet, Scope
from breaker.tuning.handoffs import DAYS, Edge, Survey
from breaker.tuning.handoffs import survey as take_survey
from dashboard.frame import with_fleet
from dashboard.paging import page_of
from dashboard.scopes import requires
from dashboard.sorting import Column, order_of

MAPPED_AGENTS = 12
LISTED_PAIRS = 20
SHADES = 4
DEPTH_BANDS = ((1, 1), (2, 2), (3, 3), (4, 4), (5, 7), (8, 15), (16, 30), (31, math.inf))
COLUMNS = {
    "pair": Column("Pair", lambda pair: pair.agents),
    "worst_run": Column("Worst run", lambda pair: pair.worst_run),
    "handoffs": Column("Hand-offs", lambda pair: pair.handoffs, is_number=True),
    "rejected": Column("Rejected", lambda pair: pair.rejected, is_number=True),
    "reentries": Column("Re-entries", lambda pair: pair.reentry_count, is_number=True),
}


class Cell(NamedTuple):
    handoffs: int
    shade: int
    is_ping_pong: bool


@requires(Scope.READ)
@require_safe
@with_fleet
def handoffs(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    survey = take_survey(fleet)
    agents = survey.main_agents(MAPPED_AGENTS)
    top = max(survey.edges.values(), default=1)
    context = {
        "fleet": fleet,
        "survey": survey,
        "days": DAYS,
        "total": survey.edges.total(),
        "reentries": survey.reentries.total(),
        "agents": agents,
        "is_map_cut": len({agent for edge in survey.edges for agent in edge}) > len(agents),
        "map": [(source, [_cell(survey, (source, target), top) for target in agents]) for source in agents],
        "depths": _histogram(survey.depths),
        "page": page_of(
            request, survey.pairs, LISTED_PAIRS, order_of(request, COLUMNS, "-reentries", "pairs")
        ),
    }
    return render(request, "dashboard/handoffs.html", context)


def _cell(survey: Survey, edge: Edge, top: int) -> Cell:
    count = survey.edges[edge]
    is_ping_pong = bool(survey.reentries[edge] and survey.reentries[edge[1], edge[0]])
    return Cell(count, math.ceil(SHADES * math.sqrt(count / top)), is_ping_pong)


def _histogram(depths: Counter[str]) -> list[tuple[str, int, int]]:
    """Each band's label, its number of runs, and that as a percentage of the largest."""
    runs = Counter(depths.values())
    bands = []
    for low, high in DEPTH_BANDS:
        label = str(low) if low == high else f"{low}+" if high == math.inf else f"{low} to {high}"
        bands.append((label, sum(count for depth, count in runs.items() if low <= depth <= high)))
    top = max(count for _, count in bands) or 1
    return [(label, count, round(100 * count / top)) for label, count in bands]
