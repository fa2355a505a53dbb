"""Opens, acknowledges and resolves incidents at paging services: one for each stop or hold."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from breaker.jobs.notifications import transport, wording
from breaker.jobs.notifications.events import Facts
from breaker.jobs.notifications.people import Message, plugin_at, through_apprise
from breaker.store.audit.incidents import Step, step_of
from breaker.store.channels import PAGER_EVENTS, Credentials
from breaker.store.models import TripRow


class Page(NamedTuple):
    key: str  # names the incident, so that a repeat opens no second one
    step: Step
    message: Message

    def send(self, to: Credentials) -> None:
        plugin = plugin_at(to)
        _SENDERS[str(plugin.service_name)](plugin, self)


def page(facts: Facts) -> Page:
    message = wording.single(facts)
    if facts.kind in (*PAGER_EVENTS, "test"):
        message = message._replace(tone="failure")  # a milder one may wake nobody
    return Page(f"breaker-{_incident(facts)}", step_of(facts.kind), message)


def _incident(facts: Facts) -> str:
    if facts.trip:
        return f"trip-{_first_trip(facts.trip)}"
    for name in ("hold", "kill"):
        if name in facts.data:
            return f"{name}-{facts.data[name]}"
    return f"event-{facts.at:%Y%m%d%H%M%S%f}-{facts.head.number}"


def _first_trip(trip_id: str) -> str:
    """A failed probe replaces a trip with a new one, but it is the same stop."""
    while (row := TripRow.objects.brief().filter(id=trip_id).first()) and row.trip.supersedes:
        trip_id = row.trip.supersedes
    return trip_id


def _to_pagerduty(plugin: Any, page: Page) -> None:
    from apprise.plugins.pagerduty import PAGERDUTY_API_LOOKUP

    if page.step == "open":
        plugin.dedup, plugin.action, plugin.click = page.key, "trigger", plugin.click or page.message.url
        through_apprise(plugin, page.message)
    else:  # Apprise cannot acknowledge
        event = {"routing_key": plugin.integration_key, "event_action": page.step, "dedup_key": page.key}
        _post(plugin, PAGERDUTY_API_LOOKUP[plugin.region_name], event, {})


def _to_splunk(plugin: Any, page: Page) -> None:
    plugin.entity_id = page.key
    plugin.action = {"open": plugin.action, "acknowledge": "acknowledgement", "resolve": "recovery"}[
        page.step
    ]
    # Apprise cuts the text at 400 characters, so the link goes first.
    through_apprise(plugin, page.message._replace(lines=[page.message.url, *page.message.lines], url=""))


def _to_signl4(plugin: Any, page: Page) -> None:
    plugin.external_id = page.key
    plugin.status = {"open": "new", "acknowledge": "acknowledged", "resolve": "resolved"}[page.step]
    through_apprise(plugin, page.message)


def _to_pagertree(plugin: Any, page: Page) -> None:
    plugin.thirdparty, plugin.action = page.key, "create" if page.step == "open" else page.step
    through_apprise(plugin, page.message)


def _to_opsgenie(plugin: Any, page: Page) -> None:
    from apprise.plugins.opsgenie import OPSGENIE_API_LOOKUP

    if page.step == "open":
        plugin.alias, plugin.action = page.key, "new"
        through_apprise(plugin, page.message)
    else:  # Apprise finds an alert only by what it remembers of having sent it
        verb = "close" if page.step == "resolve" else page.step
        url = f"{OPSGENIE_API_LOOKUP[plugin.region_name]}/{page.key}/{verb}?identifierType=alias"
        note = {"source": "Breaker", "note": page.message.title}
        _post(plugin, url, note, {"Authorization": f"GenieKey {plugin.apikey}"})


def _post(plugin: Any, url: str, content: dict[str, str], headers: dict[str, str]) -> None:
    with transport.post(url, json.dumps(content).encode(), headers, verify=plugin.verify_certificate):
        pass


_SENDERS: dict[str, Callable[[Any, Page], None]] = {
    "Pager Duty": _to_pagerduty,
    "Splunk On-Call": _to_splunk,
    "SIGNL4": _to_signl4,
    "PagerTree": _to_pagertree,
    "Opsgenie": _to_opsgenie,
}
