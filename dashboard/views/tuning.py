"""How well each rule fits a fleet's traffic, and what a draft policy would have done."""

from dataclasses import dataclass
from decimal import Decimal

import msgspec
from django import forms
from django.contrib import messages
from django.core.cache import cache
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from breaker.engine import clock, quantities
from breaker.engine.errors import BreakerError
from breaker.engine.parsing import decode_policy, describe_rule
from breaker.engine.parsing.rewriting import with_limit
from breaker.engine.quantities import Unit
from breaker.engine.rules import Rule
from breaker.engine.signals import signal_named
from breaker.store import fleets
from breaker.store.models import Fleet, Scope
from breaker.tuning import backtest, suggestions
from breaker.tuning.spreads import Spread
from breaker.tuning.worker import Findings
from dashboard.frame import chosen_fleet
from dashboard.scopes import actor, requires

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


class LimitForm(forms.Form):
    rule = forms.CharField()
    limit = forms.DecimalField(min_value=0, max_value=quantities.LARGEST, decimal_places=9)
    version = forms.IntegerField()


@requires(Scope.READ)
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    fleet = chosen_fleet(request)
    rules = []
    if fleet:
        start = clock.now() - RECORD_DAYS * clock.DAY
        (trips, wrong), warned = backtest.record(fleet, start), backtest.warnings(fleet, start)
        rules = [
            (rule.name, describe_rule(rule), trips[rule.name], wrong[rule.name], warned[rule.name])
            for rule in fleets.policy_of(fleet).rules
        ]
    return render(request, "tuning/page.html", {"fleet": fleet, "rules": rules, "days": RECORD_DAYS})


@requires(Scope.READ)
@require_safe
def readings(request: HttpRequest) -> HttpResponse:
    """The page loads this part later, since it takes a replay."""
    fleet = chosen_fleet(request)
    if fleet is None:
        raise Http404("There is no fleet yet.")
    try:
        findings = _measured(fleet)
    except BreakerError as error:
        return render(request, "tuning/readings.html", {"error": error.detail})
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
    return render(request, "tuning/readings.html", context)


@requires(Scope.ADMIN)
@require_POST
def set_limit(request: HttpRequest, name: str) -> HttpResponse:
    fleet = get_object_or_404(Fleet.objects.real(), name=name)
    form = LimitForm(request.POST)
    if not form.is_valid():
        messages.error(request, "That is not a limit. Nothing was changed.")
    else:
        rule, limit, version = (form.cleaned_data[field] for field in ("rule", "limit", "version"))
        try:
            text = with_limit(fleets.current_version(fleet).text, rule, limit)
            reason = f'Applied the suggested limit for "{rule}".'
            saved = fleets.save(fleet.name, text, actor(request), reason, based_on=version)
        except BreakerError as error:
            messages.error(request, error.detail)
        else:
            messages.success(
                request, f'Policy version {saved.version.number} has the new limit for "{rule}".'
            )
    return redirect(reverse("console:tuning", query={"fleet": fleet.name}))


@requires(Scope.ADMIN)
@require_POST
def try_draft(request: HttpRequest, name: str) -> HttpResponse:
    """A fragment for the policy editor. Mistakes are a 200 too, since htmx shows nothing else."""
    fleet = get_object_or_404(Fleet.objects.real(), name=name)
    try:
        findings = backtest.backtest(fleet, decode_policy(request.POST.get("policy", "")))
    except BreakerError as error:
        return render(request, "tuning/backtest.html", {"error": error.detail})
    summary = findings.summary
    real = backtest.record(fleet, summary.first_at or clock.now()).trips
    rules = [(rule, summary.rules.get(rule), real[rule]) for rule in {**summary.rules, **real}]
    context = {"fleet": fleet, "findings": findings, "summary": summary, "rules": rules}
    return render(request, "tuning/backtest.html", context)


def _measured(fleet: Fleet) -> Findings:
    key = f"readings:{fleet.id}:{fleet.policy_stamp}"
    if kept := cache.get(key):
        return msgspec.convert(kept, Findings)
    findings = backtest.measure(fleet)
    if findings.summary.total.actions > CACHED_ABOVE_ACTIONS:
        cache.set(key, msgspec.to_builtins(findings), CACHE_SECONDS)
    return findings
