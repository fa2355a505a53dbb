"""Small changes to a policy's text."""

from decimal import Decimal

import yaml

from breaker.engine import quantities
from breaker.engine.policy.file import editing
from breaker.engine.policy.file.parser import parse_policy
from breaker.engine.policy.file.yaml_tree import Items, Node, Pairs, Text, read_tree
from breaker.engine.quantities import Unit
from breaker.engine.signals import unit_of


def with_rules(text: str, indexes: list[int], extra: str = "") -> str:
    """A valid policy with only some of its rules, and perhaps one more. Comments are lost."""
    root = editing.root_of(text)
    rules = editing.rules_in(root)
    rules.items = [*(rules.items[index] for index in indexes), *filter(None, [read_tree(extra)])]
    return str(yaml.serialize(_as_yaml(root), Dumper=yaml.BaseDumper, allow_unicode=True))


def with_limit(text: str, name: str, limit: Decimal) -> str:
    """A valid policy with one rule's limit changed, and every other character as it was."""
    rule = editing.rule_named(parse_policy(text), name)
    return editing.change_rule(text, name, {("limit",): _written(limit, unit_of(rule))})


def _written(limit: Decimal, unit: Unit) -> str:
    if unit is Unit.SHARE:
        return f"{quantities.text(limit * 100)}%"
    return quantities.text(limit) + ("s" if unit is Unit.SECONDS else "")


def _as_yaml(node: Node) -> yaml.Node:
    if isinstance(node, Text):
        return yaml.ScalarNode("tag:yaml.org,2002:str", node.value, style=None if node.bare else '"')
    if isinstance(node, Pairs):
        merged = [(Text(0, "<<"), Items(0, list(node.defaults)))] if node.defaults else []
        pairs = [(_as_yaml(key), _as_yaml(value)) for key, value in [*node.pairs, *merged]]
        return yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=False)
    return yaml.SequenceNode("tag:yaml.org,2002:seq", list(map(_as_yaml, node.items)), flow_style=False)
