"""The entries of a policy's `tools`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from breaker.engine.errors import Invalid
from breaker.engine.names import clean_label_key, clean_name
from breaker.engine.policy.file import nodes
from breaker.engine.policy.file.yaml_tree import Mistake, Node, Text, is_blank
from breaker.engine.policy.tools import Path, Tool
from breaker.engine.wording import quoted

MAX_TOOLS = 200
MAX_PATHS = 16  # in each of amounts, labels and ignore


def read_tools(node: Node, key: str) -> dict[str, Tool]:
    entries = {} if is_blank(node) else nodes.entries(node, key, str.lower)
    if len(entries) > MAX_TOOLS:
        raise Mistake(node.line, f"{key} holds at most {MAX_TOOLS} entries.")
    return {nodes.read(name, "a tool", clean_name): _tool(name, value) for name, value in entries.values()}


def _tool(name: Text, node: Node) -> Tool:
    what = f"the tool {quoted(name.value)}"
    given = {} if is_blank(node) else nodes.entries(node, what)
    if not given:
        raise Mistake(name.line, f"{what} is empty. Give it amounts, labels, target or ignore.")
    values: dict[str, Any] = {}
    for word, (key, value) in given.items():
        if word not in _READERS:
            raise nodes.unknown_key(key, value, _READERS)
        values[word] = _READERS[word](value, word)
    return Tool(**values)


def _named_paths(node: Node, key: str, clean: Callable[[str, str], str]) -> dict[str, Path]:
    entries = nodes.entries(node, key, str.lower).values()
    if len(entries) > MAX_PATHS:
        raise Mistake(node.line, f"{key} holds at most {MAX_PATHS} entries.")
    return {
        nodes.read(name, f"a name in {key}", clean).lower(): nodes.read(value, f"{key}.{name.value}", _path)
        for name, value in entries
    }


def _paths(node: Node, key: str) -> tuple[Path, ...]:
    texts = nodes.several(node, key)
    if len(texts) > MAX_PATHS:
        raise Mistake(node.line, f"{key} holds at most {MAX_PATHS} paths.")
    return tuple(nodes.read(text, key, _path) for text in texts)


def _path(text: str, key: str) -> Path:
    """A path that could never be found would switch its rule off unseen."""
    steps = tuple(step.strip() for step in clean_name(text, key).split("."))
    if not all(steps) or steps[0] == "$" or any(mark in text for mark in "[]*"):
        raise Invalid(f"{key} must be a path such as order.total or items.0.price, not {quoted(text)}.")
    return steps


_READERS: dict[str, Callable[[Node, str], object]] = {
    "amounts": partial(_named_paths, clean=clean_name),
    "labels": partial(_named_paths, clean=clean_label_key),
    "target": partial(nodes.read, reader=_path),
    "ignore": _paths,
}
