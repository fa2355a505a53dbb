"""How much work is still in flight under a kill."""

from collections import Counter

from django.db.models import Count

from breaker.engine.names import FLEET, kind_of
from breaker.store.accounts.access import Access
from breaker.store.models import ActionRow

_SUBJECT_COLUMNS = {"agent": "agent", "run": "run", "action": "name", "target": "target", "labels": "labels"}


def open_permits(access: Access, wanted: set[str]) -> Counter[tuple[int | None, str]]:
    """Open permits by fleet and subject; under None, those of all fleets that the person sees."""
    counts: Counter[tuple[int | None, str]] = Counter()
    if not wanted:
        return counts
    permits = ActionRow.objects.in_flight().filter(fleet_id__in=access.fleets().values("id"))
    # Grouped in SQL by only the columns that the kills name. For whole fleets, the index alone answers.
    for kind in {kind_of(subject).partition(".")[0] for subject in wanted}:
        columns = [] if kind == FLEET else [_SUBJECT_COLUMNS[kind]]
        for fleet, *value, count in permits.values_list("fleet_id", *columns).annotate(count=Count("*")):
            for subject in wanted.intersection(_subjects(kind, *value)):
                counts[fleet, subject] += count
                counts[None, subject] += count
    return counts


def _subjects(kind: str, value: str | None = None) -> list[str]:
    if kind == FLEET:
        return [FLEET]
    if kind == "labels":
        return [f"labels.{line}" for line in (value or "").split("\n") if line]
    return [f"{kind}:{value}"] if value else []
