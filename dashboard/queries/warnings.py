"""The store's warnings, each with the page that puts it right."""

from collections.abc import Sequence
from typing import NamedTuple

from django.urls import reverse

from breaker.jobs import health
from breaker.store.models import Fleet
from breaker.store.warnings import Notice
from dashboard.navigation import fleet_url

LINKS = {
    "audit_broken": ("See the log", "audit"),
    "drill_failed": ("See what failed", "readiness"),
    "channel_failing": ("See the channel", "channels"),
    "no_channel": ("Add a channel", "channels"),
    "older_starter": ("See the policy", "policy"),
    "observing": ("See the policy", "policy"),
}


class Linked(NamedTuple):
    text: str
    link: str = ""
    url: str = ""


def warnings(fleets: Sequence[Fleet]) -> list[Linked]:
    return [_linked(notice) for notice in health.warnings(fleets)]


def _linked(notice: Notice) -> Linked:
    if notice.code not in LINKS:
        return Linked(notice.text)
    link, route = LINKS[notice.code]
    return Linked(
        notice.text, link, fleet_url(route, notice.fleet) if notice.fleet else reverse(f"console:{route}")
    )
