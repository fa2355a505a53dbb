"""Links, by which a proxied request finds the permit and the run of a tool call or response that it names."""

from hashlib import blake2b

from msgspec import Struct


class Link(Struct, frozen=True, array_like=True, gc=False):
    action: str  # its id
    agent: str
    run: str | None
    turn: str | None


def mark_key(key: str) -> str:
    """The key of the mark that holds a key's links. Providers choose their ids, so any text may come."""
    return "link:" + blake2b(key.encode(errors="replace"), digest_size=12).hexdigest()
