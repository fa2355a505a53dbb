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
from breaker.engine.policy.upgrading import with_new_starter
from breaker.store import fleets
from breaker.store.free_text import storable
from breaker.store.models import Fleet, PolicyVersion, Scope
from dashboard import diffs
from dashboard.forms.base import ReasonForm, render_form
from dashboard.frame import with_fleet
from dashboard.navigation import fleet_url
from dashboard.paging import parameter
from dashboard.queries import policy_changes
from dashboard.scopes import actor, requires
from dashboard.views.policy import cautions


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
    if step == "save" and draft.text == current.text and based_on(request, fleet) != current:
        return _saved(request, fleet, current)  # by a second tap, or by someone with the same change
    if request.POST.get("based_on") != str(current.number):
        return _edit_conflict(request, fleet, draft)
    if step == "edit":
        return _editor(request, fleet, draft)
    if draft.policy is None:
        line, message = draft.problems[0]
        return _editor(request, fleet, draft, 400, refusal=f"Nothing was saved. Line {line}: {message}")
    if not diffs.between(current.text, draft.text):
        return _editor(request, fleet, draft, refusal=f"The draft is the same as version {current.number}.")
    if step != "save":
        return _review(request, fleet, draft, ReasonForm(initial={"reason": _reason(request)}))
    form = ReasonForm(request.POST)
    if not form.is_valid():
        return _review(request, fleet, draft, form)
    return _save(request, fleet, draft, form.cleaned_data["reason"])


@requires(Scope.ADMIN)
@require_safe
@with_fleet
def review_limit(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    """A limit that Tuning suggests is reviewed like any other change, since it can stop agents at once."""
    rule, text = parameter(request, "rule"), fleets.current_version(fleet).text
    try:
        text = with_limit(text, rule, parse_quantity(parameter(request, "limit"), "The limit"))
    except BreakerError as error:
        messages.error(request, error.detail)
        return redirect(fleet_url("tuning", fleet))
    return review(request, fleet, text, f'Applied the suggested limit for "{rule}".')


@requires(Scope.ADMIN)
@require_safe
@with_fleet
def restore(request: HttpRequest, fleet: Fleet, number: int) -> HttpResponse:
    """An old version comes back as a new one, after the usual review."""
    text = get_object_or_404(fleet.policies, number=number).text
    if text == fleets.current_version(fleet).text:
        messages.info(request, f"The policy in force is the same as version {number}.")
        return redirect(fleet_url("policy", fleet))
    return review(request, fleet, text, f"Restored version {number}.")


@requires(Scope.ADMIN)
@require_safe
@with_fleet
def review_new_starter(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    """What today's starter would change for a fleet on an older one, with its backtest."""
    text = with_new_starter(fleets.current_version(fleet).text)
    if text is None:
        messages.info(request, "This policy is not based on an older starter.")
        return redirect(fleet_url("policy", fleet))
    return review(request, fleet, text, "Adopted the new starter policy.", backtest_at_once=True)


@requires(Scope.ADMIN)
@require_POST
@with_fleet
def check(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    """The draft's mistakes, as it is typed."""
    draft = Draft.of(request.POST.get("policy", ""))
    return render(request, "dashboard/parts/problems.html", _compared(fleet, draft))


def review(request: HttpRequest, fleet: Fleet, text: str, reason: str, **more: Any) -> HttpResponse:
    """Shows what a draft that the console wrote would change. Nobody typed in its comments."""
    form = ReasonForm(initial={"reason": reason})
    return _review(request, fleet, Draft.of(text), form, edited_comments=[], **more)


def based_on(request: HttpRequest, fleet: Fleet) -> PolicyVersion | None:
    """The version that was in force when the posted form was opened."""
    number = request.POST.get("based_on", "")
    return fleet.policies.filter(number=int(number[:9])).first() if number.isdecimal() else None


def _save(request: HttpRequest, fleet: Fleet, draft: Draft, reason: str) -> HttpResponse:
    try:
        saved = fleets.save(fleet.name, draft.text, actor(request), reason, based_on=fleet.policy_version)
    except Conflict:
        fleet = fleets.get(fleet.name)
        newer = fleets.current_version(fleet)
        return (
            _saved(request, fleet, newer)
            if newer.text == draft.text
            else _edit_conflict(request, fleet, draft)
        )
    return _saved(request, fleet, saved.version)


def _saved(request: HttpRequest, fleet: Fleet, version: PolicyVersion) -> HttpResponse:
    messages.success(request, f"Version {version.number} is in force.")
    return redirect(fleet_url("policy", fleet))


def _edit_conflict(request: HttpRequest, fleet: Fleet, draft: Draft) -> HttpResponse:
    """Back to the editor, with what the other person changed. The next review compares with their version."""
    newer, seen = fleets.current_version(fleet), based_on(request, fleet)
    theirs = diffs.between(seen.text if seen else "", newer.text)
    return _editor(request, fleet, draft, 409, newer=newer, changes=theirs)


def _editor(request: HttpRequest, fleet: Fleet, draft: Draft, status: int = 200, **more: Any) -> HttpResponse:
    context = {"fleet": fleet, "reason": _reason(request), **_compared(fleet, draft), **more}
    return render(request, "dashboard/policy_edit.html", context, status=status)


def _review(request: HttpRequest, fleet: Fleet, draft: Draft, form: ReasonForm, **more: Any) -> HttpResponse:
    assert draft.policy is not None
    context = _compared(fleet, draft) | {
        "fleet": fleet,
        "stops_enforcing": (fleets.policy_of(fleet).mode, draft.policy.mode) == ("enforce", "observe"),
        "cautions": cautions(draft.policy, fleet),
    }
    return render_form(request, "dashboard/policy_review.html", form, **context | more)


def _compared(fleet: Fleet, draft: Draft) -> dict[str, Any]:
    if draft.policy is None:
        return {"draft": draft}
    lines = diffs.between(fleets.current_version(fleet).text, draft.text)
    return {
        "draft": draft,
        "lines": lines,
        "in_words": policy_changes.between(fleets.policy_of(fleet), draft.policy),
        "edited_comments": policy_changes.edited_comments(lines),
    }


def _reason(request: HttpRequest) -> str:
    return storable(request.POST.get("reason", ""))
