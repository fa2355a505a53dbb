"""A fleet's rules in plain words, and how they came to be."""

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


class Worded(NamedTuple):
    name: str
    sentence: str
    fullest: Reading | None


def in_words(fleet: Fleet) -> list[Worded]:
    readings = {name: one.reading for name, one in meters.fullest(fleet).items()}
    rules = fleets.policy_of(fleet).rules
    return [Worded(rule.name, describe_rule(rule), readings.get(rule.name)) for rule in rules]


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
        "rules": order.of_list(in_words(fleet)),
        "has_older_rules": has_older_rules(current),
        "shortfall": cautions(current, fleet),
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
