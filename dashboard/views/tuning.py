"""How well each rule fits a fleet's traffic, and what a draft policy would have done."""

from dataclasses import dataclass
from decimal import Decimal

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from breaker.engine import clock, quantities
from breaker.engine.errors import BreakerError
from breaker.engine.parsing import decode_policy, describe_rule
from breaker.engine.quantities import Unit
from breaker.engine.rules.rule import Rule
from breaker.engine.signals import unit_of
from breaker.store import fleets
from breaker.store.models import Fleet, Scope
from breaker.tuning import backtest, records, suggestions
from breaker.tuning.background import Progress
from breaker.tuning.spreads import Spread
from dashboard.frame import with_fleet
from dashboard.scopes import requires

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


@requires(Scope.READ)
@require_safe
@with_fleet
def tuning(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    start = clock.now() - RECORD_DAYS * clock.DAY
    (trips, wrong), warned = records.record(fleet, start), records.warnings(fleet, start)
    rules = [
        (rule.name, describe_rule(rule), trips[rule.name], wrong[rule.name], warned[rule.name])
        for rule in fleets.policy_of(fleet).rules
    ]
    return render(request, "dashboard/tuning.html", {"fleet": fleet, "rules": rules, "days": RECORD_DAYS})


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
    runs = [(label, unit, findings.spreads.runs[key]) for key, label, unit in sizes if findings.spreads.runs]
    context = {"fleet": fleet, "findings": findings, "fits": fits, "runs": runs}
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
    rules = [(rule, summary.rules.get(rule), real[rule]) for rule in {**summary.rules, **real}]
    capped = records.capped_asks(fleet, findings.at - backtest.DAYS * clock.DAY)
    context = {"fleet": fleet, "findings": findings, "summary": summary, "rules": rules, "capped": capped}
    return render(request, "dashboard/parts/backtest.html", context)
