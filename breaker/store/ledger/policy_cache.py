"""Each process's parsed policies: the latest one of each fleet."""

import random
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Protocol

from django.db.models import F

from breaker.engine.parsing import parse_policy
from breaker.engine.policy.model import Policy
from breaker.store.models import PolicyVersion

CACHED_FLEETS = 10_000
FLEETS_PER_QUERY = 500


class Versioned(Protocol):
    """A fleet's row, as a model or as read under its lock."""

    @property
    def id(self) -> int: ...
    @property
    def policy_version(self) -> int: ...
    @property
    def policy_stamp(self) -> int: ...


_parse = lru_cache(maxsize=64)(parse_policy)  # fleets under one text share its rules
_cached: dict[int, tuple[int, Policy]] = {}  # with its stamp, by fleet id


def policy_of(fleet: Versioned) -> Policy:
    if fleet.policy_version == 0:  # a fleet that is being made
        return Policy()
    return _find(fleet) or _keep(
        fleet, PolicyVersion.objects.get(fleet_id=fleet.id, number=fleet.policy_version)
    )


def prefetch(fleets: Iterable[Versioned]) -> None:
    """Load many fleets' policies in a few queries."""
    missing = {fleet.id: fleet for fleet in fleets if fleet.policy_version and _find(fleet) is None}
    ids = list(missing)
    for start in range(0, len(ids), FLEETS_PER_QUERY):
        chunk = ids[start : start + FLEETS_PER_QUERY]
        for stored in PolicyVersion.objects.filter(fleet__in=chunk, number=F("fleet__policy_version")):
            if stored.number == missing[stored.fleet_id].policy_version:
                _keep(missing[stored.fleet_id], stored)


def clear() -> None:
    _cached.clear()


def _find(fleet: Versioned) -> Policy | None:
    found = _cached.get(fleet.id)
    if found and found[0] == fleet.policy_stamp and found[1].version == fleet.policy_version:
        return found[1]
    return None


def _keep(fleet: Versioned, stored: PolicyVersion) -> Policy:
    policy = replace(_parse(stored.text), version=stored.number, slots=stored.slots)
    if len(_cached) >= CACHED_FLEETS and fleet.id not in _cached:
        # At random: fleets that take turns would each evict the next one under "least recently used".
        _cached.pop(random.choice(list(_cached)), None)
    _cached[fleet.id] = (fleet.policy_stamp, policy)
    return policy
