"""A group of trips with one cause, and one decision on them all."""

from collections import Counter

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from breaker.engine.answers import Decided
from breaker.engine.errors import BreakerError
from breaker.engine.quantities import Unit
from breaker.engine.rules.rule import Rule
from breaker.store import decisions
from breaker.store.fleets import policy_of
from breaker.store.models import Fleet, Scope
from dashboard.forms.decisions import GroupForm
from dashboard.frame import with_fleet
from dashboard.paging import parameter
from dashboard.queries import groups
from dashboard.scopes import access_of, actor, check, requires

MEMBERS_SHOWN = 50

_DONE = {"probe": "Started a probe of", "reauthorize": "Re-authorized", "acknowledge": "Acknowledged"}


@requires(Scope.READ, post=Scope.STOP)
@with_fleet
def group(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    rule, target = parameter(request, "rule"), parameter(request, "target")
    key = groups.Key(fleet.name, rule, target, "acknowledged" in request.GET)
    if request.method != "POST":
        return _page(request, fleet, key)
    form = GroupForm(request.POST, _budget(fleet, rule))
    if form.verb != "acknowledge":
        check(request, Scope.RESUME)
    if not form.is_valid() or form.verb not in _DONE:
        return _page(request, fleet, key, form, status=400)
    if refusals := _decide(request, form):
        return _page(request, fleet, key, form, status=409, refusals=refusals)
    if form.verb == "probe":  # which also takes an acknowledgement back
        return redirect(groups.Group(key._replace(acknowledged=False), []).url)
    return redirect("console:now")


def _budget(fleet: Fleet, name: str) -> tuple[Rule, Unit] | None:
    pairs = ((rule, budget.unit) for budget in policy_of(fleet).budgets for rule in budget.rules)
    return next((pair for pair in pairs if pair[0].name == name), None)


def _decide(request: HttpRequest, form: GroupForm) -> list[str]:
    """Announces what was done. If nothing was, returns the reasons instead."""
    ids = form.trips[: decisions.MOST_TRIPS]
    if form.verb == "reauthorize" and form.cleaned_data["only_passed"]:
        ids = groups.passed(ids)
        if not ids:
            return ["None of them has passed a probe."]
    answers = decisions.decide_many(
        [form.command(trip_id, actor(request)) for trip_id in ids], access_of(request)
    )
    refusals = _refusals([answer for answer in answers if isinstance(answer, BreakerError)])
    waiting = Counter(answer.waiting for answer in answers if isinstance(answer, Decided))
    if not waiting:
        return refusals
    if waiting[False]:
        messages.success(request, f"{_DONE[form.verb]} {_trips(waiting[False])}.")
    if waiting[True]:
        messages.info(
            request, f"Your approval of {_trips(waiting[True])} is recorded, and waits for another."
        )
    for refusal in refusals:
        messages.warning(request, refusal)
    return []


def _refusals(errors: list[BreakerError]) -> list[str]:
    """A sentence for each kind of error, with one example."""
    examples = {error.code: error.detail for error in errors}
    return [
        f"Left {_trips(count)} unchanged{', for example' * (count > 1)}: {examples[code]}"
        for code, count in Counter(error.code for error in errors).items()
    ]


def _trips(count: int) -> str:
    return f"{count:,} trip{'s' * (count != 1)}"


def _page(
    request: HttpRequest,
    fleet: Fleet,
    key: groups.Key,
    form: GroupForm | None = None,
    status: int = 200,
    refusals: list[str] | None = None,
) -> HttpResponse:
    found = groups.find(key)
    groups.load([found], MEMBERS_SHOWN)
    passed = len(groups.passed(found.ids))
    if form is None:
        initial = {"ids": " ".join(found.ids), "only_passed": bool(passed or found.probing)}
        form = GroupForm(None, _budget(fleet, key.rule), initial=initial)
    context = {
        "fleet": fleet,
        "group": found,
        "passed": passed,
        "form": form,
        "what": _trips(len(form.trips)),
        "refusals": refusals,
    }
    return render(request, "dashboard/group.html", context, status=status)
