"""A kill or pause of a mistyped name succeeds and stops nothing, so whoever made it is warned."""

import logging
from collections.abc import Sequence
from difflib import get_close_matches

from django.db import Error as DatabaseError
from django.db.models import QuerySet

from breaker.engine.names import FLEET, kind_of
from breaker.engine.wording import LONGEST_ECHO, quoted
from breaker.store.models import Fleet, SubjectRow

logger = logging.getLogger(__name__)

FLEETS_SEARCHED = 20
NAMES_COMPARED = 1000
KINDS = ("agent", "run", "action", "target")


def warnings(fleets: QuerySet[Fleet], subject: str) -> list[str]:
    """Call it once the stop has committed. It takes no lock, and its failure does not fail the stop."""
    try:
        if subject == FLEET or _first_seen(fleets, [subject]):
            return []
        nearest = _nearest(fleets, subject)
    except DatabaseError as error:
        logger.error("Could not look up the subject of a stop: %s", error)
        return []
    advice = f'Did you mean "{nearest}"?' if nearest else "Check the spelling."
    return [f"Breaker has not heard of {quoted(subject)}. The stop holds all the same. {advice}"]


def _nearest(fleets: QuerySet[Fleet], subject: str) -> str:
    """The same name under another kind, or else the most similar among those seen most lately."""
    kind, name = kind_of(subject), subject.partition(":")[2]
    ids = list(fleets.values_list("id", flat=True)[:FLEETS_SEARCHED])
    spellings = {}
    for fleet_id in ids:
        latest = SubjectRow.objects.filter(fleet=fleet_id, kind=kind).order_by("-seen_at")
        for known in latest.values_list("name", flat=True)[: NAMES_COMPARED // len(ids)]:
            if known != subject:
                spellings[_comparable(known)] = known
    similar = [spellings[one] for one in get_close_matches(_comparable(subject), spellings, n=5)]
    return _first_seen(fleets, [*(f"{other}:{name}" for other in KINDS), *similar])


def _comparable(subject: str) -> str:
    return subject.partition(":")[2][:LONGEST_ECHO].lower()


def _first_seen(fleets: QuerySet[Fleet], names: Sequence[str]) -> str:
    """A row alone proves nothing, since a pause makes one."""
    for name in names:
        rows = SubjectRow.objects.filter(fleet__in=fleets, name=name)[:FLEETS_SEARCHED]
        if any(row.subject.recent for row in rows):
            return name
    return ""
