"""A fleet's rules in plain words, and how they came to be."""

from collections.abc import Iterator
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from breaker.engine.decisions.readings import Reading
from breaker.engine.parsing import describe_rule
from breaker.engine.policy.model import Policy
from breaker.engine.policy.upgrading import has_older_rules
from breaker.store import fleets, meters
from breaker.store.models import Fleet, Scope
from breaker.store.warnings import Notice, about_policy
from dashboard import diffs
from dashboard.frame import with_fleet
from dashboard.paging import page_of
from dashboard.queries.overview import holds_every_action
from dashboard.scopes import requires
from dashboard.sorting import Column, order_of

VERSIONS_A_PAGE = 10
RULE_COLUMNS = {
    "name": Column("Name", lambda rule: rule.name),
    "sentence": Column("What it does", lambda rule: rule.sentence),
    "share": Column(
        "Nearness to its limit", lambda rule: rule.fullest.share if rule.fullest else -1, is_number=True
    ),
}
VERSION_COLUMNS = {
    "number": Column("Version", "number", is_number=True),
    "author": Column("Author", "author"),
}


class ListedRule(NamedTuple):
    name: str
    sentence: str
    judges_each_action: bool  # so there is no total that could near its limit
    fullest: Reading | None


def _listed_rules(fleet: Fleet) -> Iterator[ListedRule]:
    readings = {name: one.reading for name, one in meters.fullest(fleet).items()}
    for rule in fleets.policy_of(fleet).rules:
        judges_each = rule.window.kind == "action" or holds_every_action(rule)
        fullest = None if judges_each else readings.get(rule.name)
        yield ListedRule(rule.name, describe_rule(rule), judges_each, fullest)


def cautions(policy: Policy, fleet: Fleet) -> list[Notice]:
    """The pages have their own words for a policy that only observes."""
    return [one for one in about_policy(policy, fleet) if one.code != "observing"]


@requires(Scope.READ)
@with_fleet
def policy(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    current = fleets.policy_of(fleet)
    history = fleet.policies.defer("text", "slots")
    order = order_of(request, RULE_COLUMNS)
    context = {
        "fleet": fleet,
        "policy": current,
        "order": order,
        "rules": order.of_list(_listed_rules(fleet)),
        "has_older_rules": has_older_rules(current),
        "cautions": cautions(current, fleet),
        "page": page_of(
            request, history, VERSIONS_A_PAGE, order_of(request, VERSION_COLUMNS, "-number", "history")
        ),
    }
    return render(request, "dashboard/policy.html", context)


@requires(Scope.READ)
@with_fleet
def version(request: HttpRequest, fleet: Fleet, number: int) -> HttpResponse:
    shown = get_object_or_404(fleet.policies, number=number)
    previous = fleet.policies.filter(number=number - 1).first()
    context = {
        "fleet": fleet,
        "version": shown,
        "changes": diffs.between(previous.text, shown.text) if previous else None,
        "lines": diffs.whole(shown.text),
    }
    return render(request, "dashboard/policy_version.html", context)
