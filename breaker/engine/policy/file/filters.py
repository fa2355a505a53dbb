"""A rule's `match` and `unless`."""

from typing import get_args

from breaker.engine.names import clean_label_key, clean_name
from breaker.engine.policy.file import nodes
from breaker.engine.policy.file.units import read_days, read_hours
from breaker.engine.policy.file.yaml_tree import Mistake, Node, Pairs, Text, is_blank
from breaker.engine.rules.filters import FIELDS, Filter, compile_globs
from breaker.engine.state.actions import Kind
from breaker.engine.wording import advice, quoted

GRADES = ("G0", "G1", "G2", "G3")

# Each condition, with an example of what it takes.
CONDITIONS = {
    "action": "refund, http_*",
    "agent": "billing",
    "target": "*.example.com",
    "kind": "tool, model or handoff",
    "grade": "G0 to G3",
    "hours": "22:00-06:00",
    "days": "mon-fri",
    "run": "nightly-*",
    "error": "*429*",
    "anomaly": "prompt_injection",
    "labels.KEY": "acme",
}
_ALL_VALUES: dict[str, tuple[str, ...]] = {"kind": get_args(Kind), "grade": GRADES}


def read_filter(node: Node, what: str) -> Filter:
    patterns: dict[str, tuple[str, ...]] = {}
    hours: list[tuple[int, int]] = []
    days: set[int] = set()
    for name, (key, value) in conditions_of(node, what).items():
        if name == "hours":
            hours = [nodes.read(text, name, read_hours) for text in _parts(value, name)]
        elif name == "days":
            days = {day for text in _parts(value, name) for day in nodes.read(text, name, read_days)}
        elif name in _ALL_VALUES:
            patterns[name] = tuple(_possible_glob(text, name) for text in nodes.several(value, name))
        elif name in FIELDS:
            patterns[name] = read_globs(value, name)
        elif name.startswith("labels."):
            field = read_label(Text(key.line, name))
            patterns[field] = read_globs(value, field)
        else:
            raise nodes.unknown_key(key, value, CONDITIONS)
    return Filter(patterns=patterns, hours=tuple(hours), days=frozenset(days))


def read_globs(node: Node, key: str) -> tuple[str, ...]:
    return tuple(nodes.read(text, key, clean_name) for text in nodes.several(node, key))


def read_label(text: Text) -> str:
    """The stored spelling of "labels.KEY"."""
    key = Text(text.line, text.value.partition(".")[2].strip())
    return f"labels.{nodes.read(key, 'the KEY of labels.KEY', clean_label_key)}"


def conditions_of(node: Node, what: str) -> dict[str, tuple[Text, Node]]:
    """With `labels: {team: ops}` spelt out as `labels.team: ops`."""
    conditions = {} if is_blank(node) else nodes.entries(node, what)
    if not conditions:
        raise Mistake(node.line, f"{what} is empty. Give it a condition, or remove it.")
    if "labels" in conditions:
        key, labels = conditions.pop("labels")
        found = nodes.entries(labels, "labels", str.lower).values()
        if not found:
            raise Mistake(key.line, "labels is empty. Give it a condition, or remove it.")
        spelt_out = [(Text(label.line, f"labels.{label.value}"), value) for label, value in found]
        return nodes.entries(Pairs(node.line, [*conditions.values(), *spelt_out]), what)
    return conditions


def _parts(node: Node, key: str) -> list[Text]:
    """No hour or day holds a comma, so one separates them even in quotes."""
    return [
        part for text in nodes.several(node, key) for part in nodes.several(Text(text.line, text.value), key)
    ]


def _possible_glob(text: Text, key: str) -> str:
    """A mistyped kind or grade would match nothing, and switch its rule off unseen."""
    glob = nodes.read(text, key, clean_name)
    glob = "handoff" if glob.lower() == "hand-off" else glob
    matches = compile_globs([glob]).match
    values = [value for value in _ALL_VALUES[key] if matches(value)]
    if not values:
        raise Mistake(text.line, f"no {key} is {quoted(glob)}.{advice(glob, _ALL_VALUES[key])}")
    return values[0] if values[0].lower() == glob.lower() else glob
