"""How well each rule fits a fleet's traffic, and what a draft policy would have done."""

from dataclasses import dataclass
from decimal import Decimal

import msgspec
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from breaker.engine import clock, quantities
from breaker.engine.errors import BreakerError
from breaker.engine.parsing import decode_policy, describe_rule
from breaker.engine.quantities import Unit
from breaker.engine.rules import Rule
from breaker.engine.signals import signal_named
from breaker.store import fleets
from breaker.store.models import Fleet, Scope
from breaker.tuning import backtest, suggestions
from breaker.tuning.spreads import Spread
from breaker.tuning.worker import Findings
from dashboard.frame import with_fleet
from dashboard.scopes import requires

RECORD_DAYS = 30
CACHE_SECONDS = 300
CACHED_ABOVE_ACTIONS = 2000  # fewer are quick to replay, and soon out of date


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
    (trips, wrong), warned = backtest.record(fleet, start), backtest.warnings(fleet, start)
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
        findings = _measured(fleet)
    except BreakerError as error:
        return render(request, "dashboard/parts/readings.html", {"error": error.detail})
    span = findings.summary.last_at - findings.summary.first_at
    fits = []
    for rule in fleets.policy_of(fleet).rules:
        spread = findings.spreads.rules.get(rule.name)
        fits.append(
            Fit(rule, signal_named(rule.signal).unit, spread, suggestions.suggest(rule, spread, span))
        )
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
        findings = backtest.backtest(fleet, decode_policy(request.POST.get("policy", "")))
    except BreakerError as error:
        return render(request, "dashboard/parts/backtest.html", {"error": error.detail})
    summary = findings.summary
    real = backtest.record(fleet, summary.first_at or clock.now()).trips
    rules = [(rule, summary.rules.get(rule), real[rule]) for rule in {**summary.rules, **real}]
    context = {"fleet": fleet, "findings": findings, "summary": summary, "rules": rules}
    return render(request, "dashboard/parts/backtest.html", context)


def _measured(fleet: Fleet) -> Findings:
    key = f"readings:{fleet.id}:{fleet.policy_stamp}"
    if kept := cache.get(key):
        return msgspec.convert(kept, Findings)
    findings = backtest.measure(fleet)
    if findings.summary.total.actions > CACHED_ABOVE_ACTIONS:
        cache.set(key, msgspec.to_builtins(findings), CACHE_SECONDS)
    return findings
