"""The console's sections."""

from typing import NamedTuple

from django.urls import reverse

from breaker.store.models import Fleet

# The route's name, which is also its icon's, and the label. A phone shows the first four as tabs.
SECTIONS = (
    ("now", "Now"),
    ("trips", "Trips"),
    ("holds", "Holds"),
    ("agents", "Agents"),
    ("runs", "Runs"),
    ("spend", "Spend"),
    ("handoffs", "Hand-offs"),
    ("policy", "Policy"),
    ("tuning", "Tuning"),
    ("readiness", "Readiness"),
    ("audit", "Audit"),
    ("settings", "Settings"),
)


class Entry(NamedTuple):
    name: str
    label: str
    url: str
    is_current: bool


def entries(path: str) -> list[Entry]:
    """A page belongs to the section whose address its own starts with."""
    found = []
    for name, label in SECTIONS:
        url = reverse(f"console:{name}")
        found.append(Entry(name, label, url, path == url if name == "now" else path.startswith(url)))
    return found


def fleet_url(route: str, fleet: Fleet | str) -> str:
    return reverse(f"console:{route}", query={"fleet": str(fleet)})
