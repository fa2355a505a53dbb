"""Adding, changing and removing one rule with a form. Each leads to the review, and saves nothing."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from breaker.engine.errors import BreakerError
from breaker.engine.policy.file import editing
from breaker.engine.policy.file.yaml_tree import read_tree
from breaker.engine.policy.recipes import RECIPES
from breaker.store import fleets
from breaker.store.models import Fleet, Scope
from dashboard.forms.base import posted, refusals_shown_on, render_form
from dashboard.forms.rules import RuleForm
from dashboard.frame import with_fleet
from dashboard.navigation import fleet_url
from dashboard.paging import parameter
from dashboard.scopes import requires
from dashboard.views.editor import based_on, review


@requires(Scope.ADMIN)
@with_fleet
def add(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    recipe = RECIPES.get(parameter(request, "recipe"))
    form = RuleForm(posted(request), read_tree(recipe.rule) if recipe else None)
    if recipe and recipe.argument:
        form.initial["argument"] = recipe.argument
    if form.is_valid():
        with refusals_shown_on(form):
            text = form.added_to(fleets.current_version(fleet).text)
            return review(request, fleet, text, f'Added the rule "{form.cleaned_data["name"]}".')
    context = {"fleet": fleet, "recipe": recipe, "recipes": RECIPES, "version": fleet.policy_version}
    return render_form(request, "dashboard/rule.html", form, **context)


@requires(Scope.ADMIN)
@with_fleet
def change(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    """The person's changes are made to the newest version, so they undo nobody else's."""
    name, current = parameter(request, "rule"), fleets.current_version(fleet)
    seen = based_on(request, fleet) or current
    try:
        form = RuleForm(posted(request), editing.written(seen.text, name))
    except BreakerError as error:
        return _back(request, fleet, error)
    if form.is_valid():
        with refusals_shown_on(form):
            text = form.applied_to(current.text, name)
            if text != current.text:
                return review(request, fleet, text, f'Changed the rule "{name}".')
            form.add_error(None, "This is how the rule stands already. Change something, or go back.")
    return render_form(request, "dashboard/rule.html", form, fleet=fleet, name=name, version=seen.number)


@requires(Scope.ADMIN)
@require_safe
@with_fleet
def remove(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    name = parameter(request, "rule")
    try:
        text = editing.remove_rule(fleets.current_version(fleet).text, name)
    except BreakerError as error:
        return _back(request, fleet, error)
    return review(request, fleet, text, f'Removed the rule "{name}".')


def _back(request: HttpRequest, fleet: Fleet, error: BreakerError) -> HttpResponse:
    messages.error(request, error.detail)
    return redirect(fleet_url("policy", fleet))
