"""The entries of a policy's `pinned`."""

from breaker.engine.policy.file import nodes
from breaker.engine.policy.file.filters import read_filter
from breaker.engine.policy.file.yaml_tree import Items, Mistake, Node, Text, is_blank
from breaker.engine.policy.model import Pinned

MAX_PINNED = 50
MAX_TEXT_CHARS = 10_000


def read_pinned(node: Node, key: str) -> tuple[Pinned, ...]:
    items = [] if is_blank(node) else node.items if isinstance(node, Items) else [node]
    if len(items) > MAX_PINNED:
        raise Mistake(items[MAX_PINNED].line, f"{key} holds at most {MAX_PINNED} entries.")
    return tuple(map(_entry, items))


def _entry(node: Node) -> Pinned:
    if isinstance(node, Text):
        return Pinned(_text(node))
    given = nodes.entries(node, "an entry of pinned")
    for name, (key, value) in given.items():
        if name not in Pinned._fields:
            raise nodes.unknown_key(key, value, Pinned._fields)
    if "text" not in given:
        raise Mistake(node.line, 'an entry of pinned needs "text".')
    filters = {name: read_filter(given[name][1], name) for name in ("match", "unless") if name in given}
    return Pinned(_text(given["text"][1]), **filters)


def _text(node: Node) -> str:
    text = nodes.one(node, "text").value.strip()
    if len(text) > MAX_TEXT_CHARS:
        raise Mistake(node.line, f"a pinned text holds at most {MAX_TEXT_CHARS:,} characters.")
    return text
