"""A kill, pause or rule with a mistyped name is accepted and stops nothing, so its author is warned."""

import logging
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache

from django.db import Error as DatabaseError
from django.db.models import QuerySet

from breaker.engine.names import FLEET, kind_of
from breaker.engine.policy.model import Policy
from breaker.engine.rules.filters import compile_globs
from breaker.engine.rules.rule import Rule
from breaker.engine.wording import LONGEST_ECHO, guess, listed, quoted
from breaker.store.models import Fleet, SubjectRow
from breaker.store.spend.details import label_keys
from breaker.store.spend.periods import DAY, Period, today_in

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


def in_policy(policy: Policy, fleet: Fleet) -> Iterator[str]:
    """A sentence for each rule that names something which none of the fleet's actions has had."""
    rows = SubjectRow.objects.filter(fleet=fleet.id).order_by("-seen_at")

    @cache
    def values_of(kind: str) -> list[str]:
        names = rows.filter(kind=kind).values_list("name", flat=True)[:NAMES_COMPARED]
        return [name.partition(":")[2] for name in names]

    if fleet.id is None or not values_of("agent"):
        return
    today = today_in(fleet)
    labels = label_keys(fleet, Period(today - 30 * DAY, today + DAY), NAMES_COMPARED)
    for rule in policy.rules:
        if fault := next(_unknown_names(rule, values_of, labels), None):
            yield f"The rule {quoted(rule.name)} has matched nothing so far: {fault}"


def _unknown_names(rule: Rule, values_of: Callable[[str], list[str]], labels: list[str]) -> Iterator[str]:
    patterns = rule.match.patterns if rule.match else {}
    for kind in (rule.per, *patterns):
        if (label := kind.removeprefix("labels.")) != kind and not values_of(kind):
            yield f"no action has carried the label {quoted(label)}.{guess(label, labels)}"
    for kind, globs in patterns.items():
        if kind in ("agent", "action", "target") or kind.startswith("labels."):
            seen = values_of(kind)
            if len(seen) < NAMES_COMPARED and not any(map(compile_globs(globs).match, seen)):
                names = listed(map(quoted, globs[:3]))
                yield f"no {kind.removeprefix('labels.')} has been {names}.{guess(globs[0], seen)}"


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
