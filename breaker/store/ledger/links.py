"""Reads links without the fleet's lock. Each was committed before its call or response reached the agent."""

from collections.abc import Collection
from typing import NamedTuple

from breaker.engine.state.links import mark_key
from breaker.store.ledger import tables
from breaker.store.sql import KEYS_PER_QUERY, placeholders, query


class Found(NamedTuple):
    action: str
    run: str | None
    turn: str | None
    unsettled: bool


def read(fleet_id: int, keys: Collection[str], pinned_agent: str | None) -> dict[str, list[Found]]:
    """The links of each key that has any, oldest first. A pinned token finds only its own agent's."""
    names = {mark_key(key): key for key in keys}
    links = {
        names[name]: [link for link in mark.links if pinned_agent in (None, link.agent)]
        for name, mark in tables.MARKS.read(fleet_id, names).items()
        if mark
    }
    unsettled = _unsettled(fleet_id, [link.action for some in links.values() for link in some])
    return {
        key: [Found(link.action, link.run, link.turn, link.action in unsettled) for link in some]
        for key, some in links.items()
        if some
    }


def _unsettled(fleet_id: int, ids: list[str]) -> set[str]:
    found: set[str] = set()
    for start in range(0, len(ids), KEYS_PER_QUERY):
        chunk = ids[start : start + KEYS_PER_QUERY]
        rows = query(
            "SELECT key FROM store_action WHERE fleet_id = %s AND outcome IN ('open', 'lost')"  # noqa: S608
            f" AND key IN {placeholders(len(chunk))}",
            [fleet_id, *chunk],
        )
        found.update(key for (key,) in rows)
    return found
