"""Changing a policy: edit, review the difference, then save with a reason. The draft is never lost."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from breaker.engine.errors import BreakerError, Conflict
from breaker.engine.parsing import PolicyError, decode_policy, parse_policy, parse_quantity
from breaker.engine.policy.file.rewriting import with_limit
from breaker.engine.policy.model import Policy
from breaker.store import fleets
from breaker.store.free_text import storable
from breaker.store.models import Fleet, Scope
from dashboard import diffs
from dashboard.forms.base import ReasonForm, render_form
from dashboard.frame import with_fleet
from dashboard.navigation import fleet_url
from dashboard.paging import parameter
from dashboard.scopes import actor, requires
from dashboard.views.policy import in_words, short_of_approvers


@dataclass(frozen=True)
class Draft:
    text: str
    policy: Policy | None
    problems: list[tuple[int, str]]

    @classmethod
    def of(cls, typed: str) -> "Draft":
        text = decode_policy(typed)
        try:
            return cls(text, parse_policy(text), [])
        except PolicyError as error:
            return cls(text, None, list(error.problems))


@requires(Scope.ADMIN)
@with_fleet
def edit(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    if request.method != "POST":
        asked = request.GET.get("version", "")
        number = int(asked[:9]) if asked.isdecimal() else fleet.policy_version
        return _editor(request, fleet, Draft.of(get_object_or_404(fleet.policies, number=number).text))

    draft, step = Draft.of(request.POST.get("policy", "")), request.POST.get("step")
    current = fleets.current_version(fleet)
    if request.POST.get("based_on") != str(current.number):
        return _overtaken(request, fleet, draft)
    if step == "edit":
        return _editor(request, fleet, draft)
    if draft.policy is None:
        line, message = draft.problems[0]
        return _editor(request, fleet, draft, 400, refusal=f"Nothing was saved. Line {line}: {message}")
    if not (changes := diffs.between(current.text, draft.text)):
        return _editor(request, fleet, draft, refusal=f"The draft is the same as version {current.number}.")
    if step != "save":
        return _review(request, fleet, draft, changes, ReasonForm(initial={"reason": _reason(request)}))
    form = ReasonForm(request.POST)
    if not form.is_valid():
        return _review(request, fleet, draft, changes, form)
    return _save(request, fleet, draft, form.cleaned_data["reason"])


@requires(Scope.ADMIN)
@require_safe
@with_fleet
def review_limit(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    """A limit that Tuning suggests is reviewed like any other change, since it can stop agents at once."""
    rule, text = parameter(request, "rule"), fleets.current_version(fleet).text
    try:
        draft = Draft.of(with_limit(text, rule, parse_quantity(parameter(request, "limit"), "The limit")))
    except BreakerError as error:
        messages.error(request, error.detail)
        return redirect(fleet_url("tuning", fleet))
    form = ReasonForm(initial={"reason": f'Applied the suggested limit for "{rule}".'})
    return _review(request, fleet, draft, diffs.between(text, draft.text), form)


@requires(Scope.ADMIN)
@require_POST
def check(request: HttpRequest) -> HttpResponse:
    """The draft's mistakes, as it is typed."""
    return render(
        request, "dashboard/parts/problems.html", {"draft": Draft.of(request.POST.get("policy", ""))}
    )


def _save(request: HttpRequest, fleet: Fleet, draft: Draft, reason: str) -> HttpResponse:
    try:
        saved = fleets.save(fleet.name, draft.text, actor(request), reason, based_on=fleet.policy_version)
    except Conflict:
        return _overtaken(request, fleets.get(fleet.name), draft)
    messages.success(request, f"Version {saved.version.number} is in force.")
    return redirect(fleet_url("policy", fleet))


def _overtaken(request: HttpRequest, fleet: Fleet, draft: Draft) -> HttpResponse:
    """Back to the editor, with what the other person changed. The next review compares with their version."""
    newer, based_on = fleets.current_version(fleet), request.POST.get("based_on", "")
    seen = fleet.policies.filter(number=int(based_on[:9])).first() if based_on.isdecimal() else None
    theirs = diffs.between(seen.text if seen else "", newer.text)
    return _editor(request, fleet, draft, 409, newer=newer, changes=theirs)


def _editor(request: HttpRequest, fleet: Fleet, draft: Draft, status: int = 200, **more: Any) -> HttpResponse:
    context = {"fleet": fleet, "draft": draft, "reason": _reason(request), **more}
    return render(request, "dashboard/policy_edit.html", context, status=status)


def _review(
    request: HttpRequest, fleet: Fleet, draft: Draft, changes: list[diffs.Line], form: ReasonForm
) -> HttpResponse:
    assert draft.policy is not None
    current = fleets.policy_of(fleet)
    before, after = in_words(current), in_words(draft.policy)
    context: dict[str, Any] = {
        "fleet": fleet,
        "draft": draft,
        "changes": changes,
        "dropped": [rule for rule in before if rule not in after],
        "gained": [rule for rule in after if rule not in before],
        "stops_enforcing": (current.mode, draft.policy.mode) == ("enforce", "observe"),
        "shortfall": short_of_approvers(draft.policy, fleet),
    }
    return render_form(request, "dashboard/policy_review.html", form, **context)


def _reason(request: HttpRequest) -> str:
    return storable(request.POST.get("reason", ""))
