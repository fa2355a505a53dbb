"""Upstreams as the proxy uses them: decrypted once, and cached in each server process.

A change to an upstream renews the kill cache's stamp, which every decision and every status read checks. So a
route that is still cached after one of those is up to date, and no call needs a query of its own.
"""

from dataclasses import dataclass, field

from breaker.engine.errors import Unavailable
from breaker.engine.wording import quoted
from breaker.store import encryption, upstreams
from breaker.store.ledger import kill_cache


@dataclass(slots=True)
class Route:
    """Two routes are equal if they send a request to the same place in the same way."""

    id: int
    name: str
    api: str
    url: str
    key: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)  # names in lower case
    asks_for_tools: bool
    passes: tuple[str, ...]
    called: bool = field(compare=False)  # if not, set it and call `upstreams.note_first_call`


_cached: tuple[kill_cache.KillCache | None, dict[tuple[int, str], Route]] = (None, {})


def cached(fleet_id: int, name: str) -> Route | None:
    """Makes no query, so it may run on the event loop. On None, call `load` on a database thread."""
    seen, routes = _cached
    return routes.get((fleet_id, name.lower())) if seen is kill_cache.latest() else None


def load(fleet_id: int, name: str) -> Route:
    """Raises `NotFound`, or `Unavailable` if the key cannot be decrypted. Neither is cached."""
    global _cached  # noqa: PLW0603
    if route := cached(fleet_id, name):
        return route
    seen, routes = _cached
    if seen is not (latest := kill_cache.latest()):
        routes = {}
        _cached = (latest, routes)
    upstream = upstreams.get(fleet_id, name)
    try:
        secrets = upstreams.secrets_of(upstream)
    except encryption.Unreadable:
        raise Unavailable(
            f"The upstream {quoted(upstream.name)} cannot be used. {upstreams.UNREADABLE}"
        ) from None
    route = routes[fleet_id, upstream.name] = Route(
        id=upstream.id,
        name=upstream.name,
        api=upstream.api,
        url=upstream.url,
        key=secrets.key,
        headers=secrets.headers,
        asks_for_tools=upstream.tools == upstream.Tools.ASK,
        passes=tuple(upstream.passes),
        called=upstream.first_call_at is not None,
    )
    return route
