"""A group of trips with one cause, and one decision on them all."""

from collections import Counter
from collections.abc import Sequence

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from breaker.engine.answers import Decided
from breaker.engine.commands import Acknowledge, Reauthorize, StartProbe
from breaker.engine.decisions.colleagues import AlreadyDone
from breaker.engine.errors import BreakerError
from breaker.store import decisions
from breaker.store.free_text import storable
from breaker.store.models import Fleet, Scope, TripRow
from dashboard.forms.decisions import GroupForm
from dashboard.frame import with_fleet
from dashboard.paging import parameter
from dashboard.queries import groups, requests
from dashboard.scopes import access_of, actor, check, requires

MEMBERS_SHOWN = 50

_DONE = {StartProbe: "Started a probe of", Reauthorize: "Re-authorized", Acknowledge: "Acknowledged"}


@requires(Scope.READ, post=Scope.STOP)
@with_fleet
def group(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    rule, target = parameter(request, "rule"), parameter(request, "target")
    key = groups.Key(fleet.name, rule, target, "acknowledged" in request.GET)
    if request.method != "POST":
        return _page(request, fleet, key)
    ids = storable(request.POST.get("ids", "")).split()
    form = GroupForm(request.POST, fleet, rule, _rows(fleet, ids))
    if form.verb != "acknowledge":
        check(request, Scope.RESUME)
    if not form.is_valid():
        return _page(request, fleet, key, form, status=400)
    if not form.rows:
        return _page(request, fleet, key, status=409, refusals=["There are no such trips in this fleet."])
    try:
        commands = form.commands(actor(request))
    except AlreadyDone as done:
        messages.success(request, done.detail)
        return redirect(groups.Group(key, []).url)
    except BreakerError as error:
        return _page(request, fleet, key, form, status=409, refusals=[error.detail])
    if refusals := _decide(request, commands):
        # The grants on offer may have changed, and the old ones must not be sent again unseen.
        has_moved_on = any(row.trip.decided_at > (form.cleaned_data["seen"] or 0) for row in form.rows)
        return _page(request, fleet, key, None if has_moved_on else form, status=409, refusals=refusals)
    if isinstance(commands[0], StartProbe):  # which also takes an acknowledgement back
        return redirect(groups.Group(key._replace(acknowledged=False), []).url)
    return redirect("console:now")


def _rows(fleet: Fleet, ids: Sequence[str]) -> list[TripRow]:
    rows = TripRow.objects.brief().filter(fleet=fleet, id__in=ids[: decisions.MOST_TRIPS])
    return list(rows.order_by("-id"))


def _decide(request: HttpRequest, commands: list[decisions.TripDecision]) -> list[str]:
    """Announces what was done. If nothing was, returns the reasons instead."""
    answers = decisions.decide_many(commands, access_of(request))
    repeats = [answer for answer in answers if isinstance(answer, AlreadyDone)]
    errors = [one for one in answers if isinstance(one, BreakerError) and not isinstance(one, AlreadyDone)]
    refusals = _refusals(errors)
    if len(errors) == len(answers):
        return refusals
    waiting = Counter(answer.waiting for answer in answers if isinstance(answer, Decided))
    if done := waiting[False] + len(repeats):
        messages.success(request, f"{_DONE[type(commands[0])]} {_trips(done)}.")
    if waiting[True]:
        messages.info(
            request, f"Your approval of {_trips(waiting[True])} is recorded, and waits for another."
        )
    if repeats and not waiting:
        messages.success(request, repeats[0].detail)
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
        rows = [] if "HX-Request" in request.headers else _rows(fleet, found.ids)  # no update replaces it
        initial = {"ids": " ".join(found.ids), "reason": request.POST.get("reason", "")}
        form = GroupForm(None, fleet, key.rule, rows, **initial, only_passed=bool(passed or found.probing))
    context = {
        "fleet": fleet,
        "group": found,
        "passed": passed,
        "form": form,
        "requests": requests.waiting(groups.partly_approved(found.ids)),
        "what": _trips(len(form.rows)),
        "refusals": refusals,
    }
    return render(request, "dashboard/group.html", context, status=status)
