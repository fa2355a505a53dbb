"""Whether a fleet's OpenTelemetry spans can be read, kept in the shared cache for the console."""

from collections.abc import Iterable

from django.core.cache import cache

from breaker.store.models import Fleet

KEPT_SECONDS = 24 * 60 * 60


def note(fleet_id: int, problem: str | None) -> None:
    """Record that an export gave reports, or why it gave none."""
    cache.set(f"spans:{'read' if problem is None else 'unread'}:{fleet_id}", problem or "", KEPT_SECONDS)


def unreadable(fleets: Iterable[Fleet]) -> dict[Fleet, str]:
    """The fleets that got spans in the last day and could read none, each with the latest cause."""
    by_key = {f"spans:unread:{fleet.id}": fleet for fleet in fleets}
    problems = {by_key[key]: problem for key, problem in cache.get_many(by_key).items()}
    read = cache.get_many([f"spans:read:{fleet.id}" for fleet in problems])
    return {fleet: problem for fleet, problem in problems.items() if f"spans:read:{fleet.id}" not in read}
