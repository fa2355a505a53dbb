"""How near a fleet is to each of its limits, at a bounded cost."""

from typing import NamedTuple

from breaker.engine import clock
from breaker.engine.decisions.readings import Reading, readings
from breaker.engine.state.subjects import Subject
from breaker.store.fleets import policy_of
from breaker.store.models import Fleet, SubjectRow

SUBJECTS_READ = 100  # of each kind


class Fullest(NamedTuple):
    reading: Reading
    subject: Subject


def fullest(fleet: Fleet) -> dict[str, Fullest]:
    """By rule name, the fullest meter among subjects that acted lately or came near a limit.

    A rule that has counted nothing for them is left out.
    """
    policy, now = policy_of(fleet), clock.now()
    rows = SubjectRow.objects.filter(fleet=fleet)
    candidates = list(rows.filter(near_at__gte=now - 31 * clock.DAY).order_by("-near_at")[:SUBJECTS_READ])
    for kind in {rule.per for rule in policy.rules}:
        candidates += rows.filter(kind=kind).order_by("-seen_at")[:SUBJECTS_READ]
    found: dict[str, Fullest] = {}
    for row in candidates:
        for reading in readings(policy, row.name, row.subject, now):
            best = found.get(reading.rule.name)
            if best is None or _rank(reading) > _rank(best.reading):
                found[reading.rule.name] = Fullest(reading, row.subject)
    return found


def _rank(reading: Reading) -> tuple[bool, float]:
    return reading.judged, reading.share
