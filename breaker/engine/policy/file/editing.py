"""Adds, changes and removes rules in a policy's text. Comments, layout and all else stay as they were."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from msgspec.structs import replace

from breaker.engine.errors import Invalid, NotFound
from breaker.engine.policy.file import nodes
from breaker.engine.policy.file.parser import PolicyError, parse_policy
from breaker.engine.policy.file.yaml_tree import Items, Mistake, Node, Pairs, plain_text, read_tree
from breaker.engine.policy.model import Policy
from breaker.engine.rules.rule import Rule
from breaker.engine.wording import quoted

Value: TypeAlias = "str | Sequence[str] | Mapping[str, Value]"
Path: TypeAlias = tuple[str, ...]  # of keys, such as ("match", "action")
Changes: TypeAlias = "Mapping[Path, Value | None]"  # None removes the key

_BARE = re.compile(r"(?!null$)[\w$]([\w$%./ -]*[\w$%])?", re.IGNORECASE)


def rule_named(policy: Policy, name: str) -> Rule:
    if rule := next((rule for rule in policy.rules if rule.name == name), None):
        return rule
    raise NotFound(f"The policy has no rule named {quoted(name)}.", field="rule")


def written(text: str, name: str) -> Node:
    """The rule as its author wrote it."""
    return _rules(text).items[_index(text, name)]


def add_rule(text: str, values: Mapping[str, Value]) -> str:
    """The new rule follows the last one."""
    text = plain_text(text)
    rules, entry = _rules(text), as_yaml(values)
    if not rules.items and not root_of(text).bracketed:
        before, after = text[: rules.span[0]].rstrip(), text[rules.span[1] :]
        comment, newline, rest = after.partition("\n")
        edited = f"{before}{comment}\n  - {entry}{newline}{rest}"
    else:
        edited = _append(text, rules, rules.items[-1] if rules.items else None, entry)
    return _checked(text, edited, added=len(rules.items))


def remove_rule(text: str, name: str) -> str:
    text = plain_text(text)
    rules, index = _rules(text), _index(text, name)
    if len(rules.items) == 1:
        key = nodes.entries(root_of(text), "a policy")["rules"][0]
        edited = f"{text[: key.span[1]]}: []{text[rules.span[1] :]}"
    else:
        edited = _remove(text, rules, [item.span for item in rules.items], index)
    return _checked(text, edited, removed=index)


def change_rule(text: str, name: str, changes: Changes) -> str:
    edited = text = plain_text(text)
    index = _index(text, name)
    try:
        for path, value in sorted(changes.items(), key=lambda change: change[1] is None):
            edited = _set(edited, _rules(edited).items[index], path, value)
        is_done = all(_holds(_rules(edited).items[index], path, value) for path, value in changes.items())
    except (Mistake, LookupError):
        is_done = False
    if not is_done:
        raise _not_editable()
    return _checked(text, edited, removed=index, added=index)


def change_setting(text: str, path: Path, value: Value) -> str:
    """Set something outside the rules."""
    text = plain_text(text)
    return _checked(text, _set(text, root_of(text), path, value))


def as_yaml(value: Value) -> str:
    if isinstance(value, str):
        return value if _BARE.fullmatch(value) else json.dumps(value, ensure_ascii=False)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{as_yaml(key)}: {as_yaml(one)}" for key, one in value.items()) + "}"
    return f"[{', '.join(map(as_yaml, value))}]"


def _set(text: str, node: Node, path: Path, value: "Value | None") -> str:
    if not isinstance(node, Pairs):
        raise _not_editable()
    index, rest = _find(node, path)
    if index is None:
        if value is None:
            return text
        entry = f"{as_yaml(path[0])}: {as_yaml(_nested(rest, value))}"
        return _append(text, node, node.pairs[-1][1] if node.pairs else None, entry)
    key, old = node.pairs[index]
    is_emptied = value is None and isinstance(old, Pairs) and _only_holds(old, rest)
    if rest and isinstance(old, Pairs) and not is_emptied:
        return _set(text, old, rest, value)
    if value is None:
        return _remove(text, node, [(one.span[0], other.span[1]) for one, other in node.pairs], index)
    new = as_yaml(_nested(rest, value))
    if old.line == key.line and old.span[0] < old.span[1]:
        return text[: old.span[0]] + new + text[old.span[1] :]
    return f"{text[: key.span[1]]}: {new}{text[old.span[1] :]}"


def _find(node: Pairs, path: Path) -> tuple[int | None, Path]:
    """The place of the path's first key, and the rest. `labels.team` may be written `labels: {team: …}`."""
    keys = [nodes.keyword(key.value) for key, _ in node.pairs]
    first = nodes.keyword(path[0])
    if first not in keys and first.startswith("labels.") and "labels" in keys:
        return keys.index("labels"), (first.removeprefix("labels."),)
    return keys.index(first) if first in keys else None, path[1:]


def _only_holds(node: Node, path: Path) -> bool:
    if not path:
        return True
    if not isinstance(node, Pairs) or len(node.pairs) != 1:
        return False
    index, rest = _find(node, path)
    return index is not None and _only_holds(node.pairs[0][1], rest)


def _holds(node: Node, path: Path, value: "Value | None") -> bool:
    """Whether the key is there or gone, as it should be. One that `<<` merges in cannot be removed."""
    if not path or not isinstance(node, Pairs):
        return (value is None) == bool(path)
    merged = Pairs(0, list(nodes.entries(node, "a rule").values()))
    index, rest = _find(merged, path)
    return value is None if index is None else _holds(merged.pairs[index][1], rest, value)


def _nested(path: Path, value: Value) -> Value:
    return {path[0]: _nested(path[1:], value)} if path else value


def _append(text: str, parent: Items | Pairs, last: Node | None, entry: str) -> str:
    if last is None:
        return text[: parent.span[1] - 1] + entry + text[parent.span[1] - 1 :]
    if parent.bracketed:
        return f"{text[: last.span[1]]}, {entry}{text[last.span[1] :]}"
    end = _line_end(text, last.span[1])
    start = parent.pairs[0][0].span[0] if isinstance(parent, Pairs) else _dash(text, last.span[0])
    indent = " " * (start - _line_start(text, start))
    return f"{text[:end]}\n{indent}{'- ' if isinstance(parent, Items) else ''}{entry}{text[end:]}"


def _remove(text: str, parent: Items | Pairs, spans: list[tuple[int, int]], index: int) -> str:
    start, end = spans[index]
    if isinstance(parent, Items) and not parent.bracketed:
        start = _dash(text, start)
    if not parent.bracketed and not text[_line_start(text, start) : start].strip():
        return text[: _line_start(text, start)] + text[_line_end(text, end) + 1 :]
    if index + 1 < len(spans):
        return text[:start] + text[spans[index + 1][0] :]
    return text[: spans[index - 1][1]] + text[end:]


def _dash(text: str, item_start: int) -> int:
    return text.rindex("-", 0, item_start)


def _line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def _line_end(text: str, position: int) -> int:
    return len(text) if (end := text.find("\n", position)) < 0 else end


def _checked(text: str, edited: str, *, removed: int | None = None, added: int | None = None) -> str:
    """An anchor may share one rule's text with others, and those must not change with it."""
    try:
        read_tree(edited)
    except Mistake:
        raise _not_editable() from None
    try:
        rules = parse_policy(edited).rules
    except PolicyError as error:
        raise Invalid(error.problems[0].message) from None
    if _others(rules, added) != _others(parse_policy(text).rules, removed):
        raise _not_editable()
    return edited


def _others(rules: Sequence[Rule], left_out: int | None) -> list[Rule]:
    return [replace(rule, line=0) for index, rule in enumerate(rules) if index != left_out]


def _not_editable() -> Invalid:
    return Invalid("This rule shares its text with others through a YAML anchor. Change it in the YAML.")


def _index(text: str, name: str) -> int:
    policy = parse_policy(text)
    return policy.rules.index(rule_named(policy, name))


def root_of(text: str) -> Pairs:
    """The tree of a valid policy."""
    root = read_tree(text)
    assert isinstance(root, Pairs)
    return root


def rules_in(root: Pairs) -> Items:
    _, rules = nodes.entries(root, "a policy")["rules"]
    assert isinstance(rules, Items)
    return rules


def _rules(text: str) -> Items:
    return rules_in(root_of(text))
