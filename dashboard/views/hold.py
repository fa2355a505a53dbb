"""A hold: what the agent wants to do, and the decision on it."""

from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from breaker.engine import clock
from breaker.engine.errors import BreakerError
from breaker.engine.state.actions import Action
from breaker.store import holds
from breaker.store.models import ActionRow, HoldRow, Scope
from dashboard.forms.holds import HoldForm
from dashboard.paging import first
from dashboard.scopes import access_of, check, find, requires

STEPS_SHOWN = 8
# A second tap, or a colleague's identical decision, finds the hold in one of these states.
ALREADY_DONE = {"approve": ("approved", "used"), "deny": ("denied",)}


@requires(Scope.READ, post=Scope.STOP)
def hold(request: HttpRequest, hold_id: str) -> HttpResponse:
    row = _row(request, hold_id)
    if request.method != "POST":
        return _page(request, row, HoldForm())
    form = HoldForm(request.POST)
    if request.POST.get("verb") == "approve":
        check(request, Scope.RESUME)
    if not form.is_valid():
        return _page(request, row, form, status=400)
    verb = form.cleaned_data["verb"]
    decide = holds.approve if verb == "approve" else holds.deny
    try:
        decided = decide(access_of(request), row, form.cleaned_data["reason"])
    except BreakerError as error:
        if error.extra.get("state") not in ALREADY_DONE[verb]:
            return _page(request, _row(request, hold_id), form, status=error.status, refusal=error.detail)
    else:
        if decided.state == "waiting":
            messages.info(request, f"Your approval is recorded. It takes {decided.approvals} people.")
    return redirect("console:hold", row.id)


def _row(request: HttpRequest, hold_id: str) -> HoldRow:
    return find(request, HoldRow.objects.real().brief().select_related("fleet"), hold_id)


def _steps_before(row: HoldRow) -> list[Action]:
    """The run's, or without a run the agent's. Newest first."""
    subjects = row.hold.action.subjects()
    earlier = ActionRow.objects.filter(fleet_id=row.fleet_id, number__lt=row.hold.at)
    steps = earlier.through(subjects.get("run") or subjects["agent"]).order_by("-number")
    return first([one.action for one in steps[: STEPS_SHOWN + 1]], STEPS_SHOWN)


def _page(
    request: HttpRequest, row: HoldRow, form: HoldForm, status: int = 200, refusal: str = ""
) -> HttpResponse:
    approvals = holds.approvals_of(row)
    state = row.hold.state_at(clock.now())
    context = {
        "fleet": row.fleet,
        "subject": f"agent:{row.agent}",
        "hold": row.hold,
        "call": row.hold.action,
        "state": "waiting" if state == "approved" and len(approvals) < row.hold.approvals else state,
        "approvals": approvals,
        "has_approved": any(one.actor == request.user.get_username() for one in approvals),
        # These never change, so the template calls them only for a whole page, not for a live update.
        "arguments": partial(holds.arguments_of, row),
        "earlier": partial(_steps_before, row),
        "form": form,
        "refusal": refusal,
    }
    return render(request, "dashboard/hold.html", context, status=status)
