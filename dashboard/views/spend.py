"""Who spent what in a period, and the costliest runs behind each row."""

from datetime import date
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from breaker.engine.quantities import Quantity
from breaker.store import spreadsheets
from breaker.store.fleets import policy_of
from breaker.store.models import Fleet, Scope
from breaker.store.spend import details
from breaker.store.spend.periods import DAY, Period, today_in
from breaker.store.spend.report import Report, report
from breaker.store.spend.values import OTHER
from dashboard.forms.base import refusals_shown_on, render_form
from dashboard.forms.spend import GROUPINGS, SpendForm, presets
from dashboard.frame import with_fleet
from dashboard.paging import SIZE, first, page_of, parameter
from dashboard.queries.budgets import forecasts
from dashboard.scopes import requires
from dashboard.sorting import Column, order_of

LABELS_OFFERED = 12
MOST_BARS = 400
FIGURES = {
    "cost": Column("Spend", lambda row: row[1].cost, is_number=True),
    "estimated": Column("Estimated", lambda row: row[1].estimated, is_number=True),
    "actions": Column("Actions", lambda row: row[1].actions, is_number=True),
    "tokens": Column("Tokens", lambda row: row[1].tokens, is_number=True),
    "cached_share": Column("Cached", lambda row: row[1].cached_share or 0, is_number=True),
}
RUN_COLUMNS = {
    "name": Column("Run", lambda run: run.name.casefold()),
    "cost": Column("Spend", lambda run: run.cost, is_number=True),
}


@requires(Scope.READ)
@require_safe
@with_fleet
def spend(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    today = today_in(fleet)
    form = SpendForm(request.GET, today)
    context: dict[str, Any] = {"fleet": fleet, "presets": presets(today), "zone": policy_of(fleet).timezone}
    if form.is_valid():
        with refusals_shown_on(form):
            found = report([fleet], [form.cleaned_data["by"]], *form.period)
            if request.GET.get("format") == "csv":
                return spreadsheets.download(found.as_csv(), f"spend-{fleet}-{form.period.since}.csv")
            context |= _figures(request, fleet, form.period, found)
    return render_form(request, "dashboard/spend.html", form, **context)


@requires(Scope.READ)
@require_safe
@with_fleet
def runs(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    form = SpendForm(request.GET, today_in(fleet))
    context: dict[str, Any] = {"fleet": fleet, "value": parameter(request, "value")}
    if form.is_valid():
        by = form.cleaned_data["by"]
        costliest = details.costliest_runs(fleet, form.period, by, context["value"], SIZE + 1)
        found = first(costliest, SIZE, "costliest")
        order = order_of(request, RUN_COLUMNS, "-cost")
        context |= {"period": form.period, "by": by.removeprefix("labels."), "order": order}
        context |= {"costliest": found, "runs": order.of_list(found)}
    return render_form(request, "dashboard/spend_runs.html", form, **context)


def _figures(request: HttpRequest, fleet: Fleet, period: Period, found: Report) -> dict[str, Any]:
    [by] = found.by
    names = Column(GROUPINGS.get(by) or by.removeprefix("labels."), lambda row: row[0][0].casefold())
    keys = first(details.label_keys(fleet, period, LABELS_OFFERED + 1), LABELS_OFFERED)
    labels = {f"labels.{key}": key for key in keys}
    groupings = GROUPINGS | labels
    return {
        "period": period,
        "by": by,
        "groupings": groupings | {by: groupings.get(by) or by.removeprefix("labels.")},
        "label_keys": keys,
        "total": found.total,
        "days": _by_day(fleet, period),
        "is_chart_cut": (period.until - period.since).days > MOST_BARS,
        "page": page_of(request, found.rows, order=order_of(request, {"name": names, **FIGURES}, "-cost")),
        "other": OTHER,
        "forecasts": forecasts(fleet),
        "refused": details.refused(fleet, period),
    }


def _by_day(fleet: Fleet, period: Period) -> list[tuple[str, Quantity]]:
    """Of a very long period, the chart shows the end."""
    count = min((period.until - period.since).days, MOST_BARS)
    days: list[date] = [period.until - number * DAY for number in range(count, 0, -1)]
    costs = {day: figures.cost for (day,), figures in report([fleet], ["day"], days[0], period.until).rows}
    return [(f"{day.day} {day:%b}", costs.get(day.isoformat(), 0)) for day in days]
