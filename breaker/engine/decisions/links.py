"""Remembers links in marks, so that whichever server gets a conversation's next request can continue it."""

from breaker.engine.clock import DAY
from breaker.engine.decisions.draft import Draft
from breaker.engine.names import FLEET
from breaker.engine.state.links import Link, mark_key
from breaker.engine.state.meters import Mark

KEPT_FOR = 30 * DAY  # as long as OpenAI keeps a response
MOST_PER_KEY = 32  # the newest; calls share a key only if they are alike and have no ids


def add(draft: Draft, key: str, link: Link) -> None:
    earlier = draft.mark(name := mark_key(key))
    links = (*earlier.links[1 - MOST_PER_KEY :], link) if earlier else (link,)
    draft.writes.marks[name] = Mark(subject=FLEET, at=draft.now, keep_until=draft.now + KEPT_FOR, links=links)
