"""How well each rule fits a fleet's traffic, and what a draft policy would have done."""

from dataclasses import dataclass
from decimal import Decimal
from operator import attrgetter
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from breaker.engine import clock, quantities
from breaker.engine.errors import BreakerError
from breaker.engine.parsing import decode_policy, describe_rule
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.rules.rule import Rule
from breaker.engine.signals import unit_of
from breaker.store import fleets
from breaker.store.models import Fleet, Scope
from breaker.tuning import backtest, records, suggestions
from breaker.tuning.background import Progress
from breaker.tuning.replay import Effects
from breaker.tuning.spreads import Spread
from dashboard.frame import with_fleet
from dashboard.scopes import requires
from dashboard.sorting import Column, order_of

RECORD_DAYS = 30


@dataclass(frozen=True)
class Fit:
    rule: Rule
    unit: Unit
    spread: Spread | None
    suggestion: Decimal | None

    @property
    def suggestion_text(self) -> str:
        return quantities.text(self.suggestion or 0)


class Record(NamedTuple):
    name: str
    description: str
    trips: int
    false_alarms: int
    warnings: int


class Size(NamedTuple):
    name: str
    unit: Unit
    spread: Spread


class Tried(NamedTuple):
    name: str
    effects: Effects
    real: int


def _figure(label: str, path: str) -> Column:
    """A rule with no readings has no spread, and sorts below those that do."""
    holder, _, name = path.rpartition(".")

    def key(row: object) -> Quantity:
        value = getattr(attrgetter(holder)(row) if holder else row, name, None)
        return -1 if value is None else value

    return Column(label, key, is_number=True)


_RULE = Column("Rule", attrgetter("name"))
_SPREAD = {
    "p50": _figure("p50", "spread.p50"),
    "p99": _figure("p99", "spread.p99"),
    "maximum": _figure("Maximum", "spread.maximum"),
}
RECORD_COLUMNS = {
    "rule": _RULE,
    "trips": _figure("Trips", "trips"),
    "false_alarms": _figure("False alarms", "false_alarms"),
    "warnings": _figure("Would-be trips", "warnings"),
}
FIT_COLUMNS = {
    "rule": Column("Rule", attrgetter("rule.name")),
    **_SPREAD,
    "limit": _figure("Limit", "rule.limit"),
    "suggestion": _figure("Suggested", "suggestion"),
}
SIZE_COLUMNS = {"measure": Column("Measure", attrgetter("name")), **_SPREAD}
BACKTEST_COLUMNS = {
    "rule": _RULE,
    "real": _figure("Real trips", "real"),
    "trips": _figure("Draft's trips", "effects.trips"),
    "warnings": _figure("Warnings", "effects.warnings"),
    "capped": _figure("Capped", "effects.capped"),
    "held": _figure("Held", "effects.held"),
    "saved": _figure("Saved", "effects.saved.cost"),
}


@requires(Scope.READ)
@require_safe
@with_fleet
def tuning(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    start = clock.now() - RECORD_DAYS * clock.DAY
    (trips, wrong), warned = records.record(fleet, start), records.warnings(fleet, start)
    rules = [
        Record(rule.name, describe_rule(rule), trips[rule.name], wrong[rule.name], warned[rule.name])
        for rule in fleets.policy_of(fleet).rules
    ]
    order = order_of(request, RECORD_COLUMNS, name="rules")
    context = {"fleet": fleet, "rules": order.of_list(rules), "order": order, "days": RECORD_DAYS}
    return render(request, "dashboard/tuning.html", context)


@requires(Scope.READ)
@require_safe
@with_fleet
def readings(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    """The page loads this part later, since it takes a replay."""
    try:
        findings = backtest.measure(fleet)
    except BreakerError as error:
        return render(request, "dashboard/parts/readings.html", {"error": error.detail})
    if isinstance(findings, Progress):
        return render(request, "dashboard/parts/progress.html", {"progress": findings})
    span = findings.summary.last_at - findings.summary.first_at
    record = records.record(fleet, clock.now() - RECORD_DAYS * clock.DAY)
    fits = []
    for rule in fleets.policy_of(fleet).rules:
        spread = findings.spreads.rules.get(rule.name)
        suggestion = suggestions.suggest(rule, spread, span, record)
        fits.append(Fit(rule, unit_of(rule), spread, suggestion))
    sizes = (
        ("steps", "Steps", Unit.COUNT),
        ("cost", "Cost", Unit.MONEY),
        ("seconds", "Duration", Unit.SECONDS),
    )
    runs = [
        Size(label, unit, findings.spreads.runs[key]) for key, label, unit in sizes if findings.spreads.runs
    ]
    order, runs_order = order_of(request, FIT_COLUMNS), order_of(request, SIZE_COLUMNS, name="runs")
    context = {"fleet": fleet, "findings": findings, "order": order, "runs_order": runs_order}
    context |= {"fits": order.of_list(fits), "runs": runs_order.of_list(runs)}
    return render(request, "dashboard/parts/readings.html", context)


@requires(Scope.ADMIN)
@require_POST
@with_fleet
def try_draft(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    """A fragment for the policy editor. Mistakes are a 200 too, since htmx shows nothing else."""
    try:
        draft = decode_policy(request.POST.get("policy", ""))
        findings = backtest.try_draft(fleet, draft)
    except BreakerError as error:
        return render(request, "dashboard/parts/backtest.html", {"error": error.detail})
    if isinstance(findings, Progress):
        return render(request, "dashboard/parts/progress.html", {"progress": findings, "draft": draft})
    summary = findings.summary
    real = records.record(fleet, summary.first_at or findings.at, findings.at).trips
    rules = [
        Tried(rule, summary.rules.get(rule) or Effects(), real[rule]) for rule in {**summary.rules, **real}
    ]
    capped = records.capped_asks(fleet, findings.at - backtest.DAYS * clock.DAY)
    order = order_of(request, BACKTEST_COLUMNS)
    context = {"fleet": fleet, "findings": findings, "summary": summary, "capped": capped}
    context |= {"draft": draft, "order": order, "rules": order.of_list(rules)}
    return render(request, "dashboard/parts/backtest.html", context)
