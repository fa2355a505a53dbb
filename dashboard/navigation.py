"""The console's sections."""

from typing import NamedTuple

from django.urls import reverse

from breaker.store.models import Fleet

# Under each heading: the route's name, which is also its icon's, and the label.
SECTIONS = {
    "Stops": {"now": "Now", "trips": "Trips", "holds": "Holds", "kills": "Kills"},
    "Activity": {
        "agents": "Agents",
        "runs": "Runs",
        "spend": "Spend",
        "handoffs": "Hand-offs",
        "audit": "Audit",
    },
    "Limits": {"policy": "Policy", "tuning": "Tuning", "readiness": "Readiness"},
    "Setup": {"upstreams": "Upstreams", "settings": "Settings"},
}
PHONE_TABS = ("now", "trips", "holds", "agents")


class Entry(NamedTuple):
    heading: str
    name: str
    label: str
    url: str
    is_current: bool

    @property
    def is_tab(self) -> bool:
        return self.name in PHONE_TABS


def entries(path: str) -> list[Entry]:
    urls = {name: reverse(f"console:{name}") for group in SECTIONS.values() for name in group}
    current = _section_of(path, urls)
    return [
        Entry(heading, name, label, urls[name], name == current)
        for heading, group in SECTIONS.items()
        for name, label in group.items()
    ]


def fleet_url(route: str, fleet: Fleet | str) -> str:
    return reverse(f"console:{route}", query={"fleet": str(fleet)})


def _section_of(path: str, urls: dict[str, str]) -> str | None:
    """The one with the longest address that the page's own starts with."""
    if path == reverse("console:subject"):
        return "agents"  # which lists targets, actions and labels too
    within = [name for name, url in urls.items() if (path == url if name == "now" else path.startswith(url))]
    return max(within, key=lambda name: len(urls[name]), default=None)
