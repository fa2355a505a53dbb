"""Quantities, times, states and subjects, shown alike on every page."""

from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html

from breaker.engine import clock, names, quantities
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.state.actions import Action
from breaker.engine.state.trips import Trip
from breaker.store.fleets import policy_of
from breaker.store.models import Fleet
from dashboard import icons, navigation, snippets
from dashboard.queries import entries

register = template.Library()
register.simple_tag(navigation.fleet_url)
register.simple_tag(snippets.first_report)
register.filter("event_label", entries.label_of)
register.filter("subject_name", names.subject_name)
register.filter("subject_phrase", names.subject_phrase)

BADGES = {
    "open": ("Stopped", "bad"),
    "half_open": ("Probing", "info"),
    "closed": ("Resumed", "good"),
    "superseded": ("Superseded", "quiet"),
    "killed": ("Killed", "killed"),
    "active": ("Active", "good"),
    "idle": ("Idle", "quiet"),
    "acknowledged": ("Acknowledged", "quiet"),
    "passed": ("Probe passed", "good"),
    "failed": ("Probe failed", "bad"),
    "expired": ("Probe expired", "warn"),
    "in_flight": ("In flight", "info"),
    "ok": ("OK", "good"),
    "empty": ("Empty", "quiet"),
    "cancelled": ("Cancelled", "quiet"),
    "error": ("Error", "bad"),
    "rejected": ("Rejected", "bad"),
    "lost": ("Lost", "warn"),
    "anomaly": ("Anomaly", "warn"),
}


@register.simple_tag
def icon(name: str) -> str:
    return format_html(
        '<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="{}"/></svg>', icons.PATHS[name]
    )


@register.simple_tag
def badge(state: str, tone: str = "") -> str:
    """A word and a shape, never a colour alone. Takes one of `BADGES`, or any word and its tone."""
    word, tone = (state, tone) if tone else BADGES[state]
    return format_html('<span class="badge {}">{}{}</span>', tone, icon(tone), word)


@register.filter
def quantity(value: Quantity | None, unit: str = Unit.COUNT) -> str:
    if value is None:
        return ""
    if unit in (Unit.MONEY, Unit.AMOUNT, Unit.COUNT):
        value = quantities.rounded_up(value)
    return Unit(unit).show(value)


@register.filter
def money(value: Quantity | None) -> str:
    return quantity(value, Unit.MONEY)


@register.filter
def ago(value: datetime | clock.Instant | None) -> str:
    """Such as "5 min ago" or "in 5 min"."""
    if not value:
        return "never"
    at = _datetime(value)
    seconds = (timezone.now() - at).total_seconds()
    for size, unit in ((86_400, "d"), (3600, "h"), (60, "min")):
        if abs(seconds) >= size:
            length = f"{int(abs(seconds) // size)} {unit}"
            return _time(at, f"{length} ago" if seconds > 0 else f"in {length}")
    return _time(at, "just now" if seconds > -2 else "in under a minute")


@register.filter
def moment(value: datetime | clock.Instant | None) -> str:
    if not value:
        return ""
    at = _datetime(value)
    year = "" if at.year == timezone.now().year else f" {at.year}"
    return _time(at, f"{at.day} {at:%b}{year}, {at:%H:%M:%S} UTC")


@register.filter
def time_of_day(value: datetime | clock.Instant) -> str:
    at = _datetime(value)
    return _time(at, f"{at:%H:%M:%S}")


@register.simple_tag
def trip_badge(trip: Trip) -> str:
    """An open trip says what has been done about it."""
    if trip.state == "open" and any(not one.lapsed(clock.now()) for one in trip.pending):
        return badge("Stopped, partly approved", "warn")
    if trip.state == "open" and trip.probe and trip.probe.verdict:
        return badge(f"Stopped, probe {trip.probe.verdict}", "warn")
    if trip.state == "open" and trip.supersedes:
        return badge("Stopped, probe ended", "warn") if trip.paused else badge("Stopped, probe failed", "bad")
    return badge(trip.state)


@register.simple_tag
def outcome_badge(action: Action, past: bool = False) -> str:
    """`past` is for a trip's evidence, which shows each action as it stood then."""
    if past and action.state == "open":
        return badge("Was in flight", "quiet")
    if action.kind == "anomaly":
        return badge("anomaly")
    return badge({"open": "in_flight", "lost": "lost"}.get(action.state) or action.outcome or "ok")


@register.filter
def pairs(mapping: Mapping[str, object] | None) -> list[tuple[str, object]]:
    """For keys that others chose: in a template, a key named "items" would hide the method."""
    return list(mapping.items()) if mapping else []


@register.filter
def shortened(name: str, length: int) -> str:
    """Cut in the middle, since long names mostly differ at their ends."""
    end = length // 2
    return name if len(name) <= length else f"{name[: length - end - 1]}…{name[-end:]}"


@register.filter
def as_list(value: object) -> list[object]:
    return [value]


@register.filter
def grant(amounts: Mapping[str, Quantity | str] | Decimal, fleet: Fleet) -> str:
    """Such as "$20.00 on daily-budget". The API also takes a bare number, which names no rule or unit."""
    if not isinstance(amounts, Mapping):
        return quantities.text(amounts)
    units = {rule.name: budget.unit for budget in policy_of(fleet).budgets for rule in budget.rules}
    return " and ".join(
        f"{quantity(Decimal(amount), units.get(rule, Unit.AMOUNT))} on {rule}"
        for rule, amount in amounts.items()
    )


@register.simple_tag
def subject_url(fleet: Fleet | str, subject: str) -> str:
    """The name goes in the query: it may hold slashes, or be "..", which no path could carry."""
    kind, _, name = subject.partition(":")
    route, name = (kind, name) if kind in ("agent", "run") else ("subject", subject)
    return reverse(f"console:{route}", query={"fleet": str(fleet), "name": name})


def _datetime(value: datetime | clock.Instant) -> datetime:
    return value.astimezone(UTC) if isinstance(value, datetime) else clock.to_datetime(value)


def _time(at: datetime, text: str) -> str:
    exact = at.isoformat(timespec="seconds")
    return format_html(
        '<time datetime="{}" title="{} UTC">{}</time>', exact, exact[:19].replace("T", " "), text
    )
