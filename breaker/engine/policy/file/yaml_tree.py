"""A policy file as a tree of texts, each with its line.

The tree is built from the parser's events, so that depth and aliases are bounded as they are read.
Every scalar stays text: `no` is no boolean and `22:00` is no number.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

import yaml

from breaker.engine.policy.file import syntax_errors
from breaker.engine.wording import quoted

MAX_POLICY_BYTES = 256 * 1024
MAX_LEVELS = 16
MAX_VALUES = 20_000  # with aliases written out

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_PASTED = str.maketrans({"\xa0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None})
_FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)  # copied along with a Markdown block
_CURLY_QUOTES = re.compile("[\u201c\u201d\u201e\u2018\u2019](.*)[\u201c\u201d\u2018\u2019]")
_TOO_LARGE = f"the policy is larger than {MAX_POLICY_BYTES // 1024} KiB"
_TOO_DEEP = f"this is nested more than {MAX_LEVELS} levels deep."
_NULLS = ("~", "null", "Null", "NULL")

Span: TypeAlias = tuple[int, int]  # where a node starts and ends in `plain_text`


class Mistake(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line
        self.message = message


@dataclass
class Text:
    line: int
    value: str
    bare: bool = True  # written without quotes
    span: Span = (0, 0)


@dataclass
class Items:
    line: int
    items: list["Node"] = field(default_factory=list)
    span: Span = (0, 0)
    bracketed: bool = False


@dataclass
class Pairs:
    line: int
    pairs: list[tuple[Text, "Node"]] = field(default_factory=list)
    defaults: list["Pairs"] = field(default_factory=list)  # merged in with `<<`; the first wins
    span: Span = (0, 0)
    bracketed: bool = False


Node: TypeAlias = Text | Items | Pairs


def decode_policy(data: str | bytes) -> str:
    """A file's text, however an editor saved it: UTF-8, UTF-16 or Windows-1252, with any line ends."""
    try:
        text = data if isinstance(data, str) else data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        text = error.object.decode("cp1252", "replace")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def plain_text(data: str | bytes) -> str:
    """Without what pasting adds: invisible characters, and a Markdown block's fences."""
    return _FENCE.sub("", decode_policy(data).translate(_PASTED))


def read_tree(data: str | bytes) -> Node | None:
    """None if the file holds nothing but comments."""
    if len(data) > MAX_POLICY_BYTES:
        raise Mistake(1, f"{_TOO_LARGE}.")
    text = plain_text(data)
    if found := _UNPRINTABLE.search(text):
        raise Mistake(
            text.count("\n", 0, found.start()) + 1, f"remove the control character {quoted(found[0])}."
        )
    try:
        return _Builder(yaml.parse(text, syntax_errors.LOADER)).document()
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in f"{error.context} {error.problem}":
            raise Mistake(error.problem_mark.line + 1 if error.problem_mark else 1, _TOO_DEEP) from None
        raise Mistake(*syntax_errors.explain(error, text)) from None
    except (ValueError, OverflowError):  # without libyaml, an escape such as "\U00110000"
        raise Mistake(1, "an escape in double quotes names no character.") from None


class _Builder:
    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self.events = events
        self.anchors: dict[str | None, tuple[Node, int, int]] = {}
        self.values = self.characters = 0

    def document(self) -> Node | None:
        root = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent) and not is_blank(node := self.node(event, 1)):
                if root is not None:
                    raise Mistake(node.line, 'a policy is one document. Remove the "---" above this line.')
                root = node
        return root

    def node(self, event: yaml.NodeEvent, level: int) -> Node:
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise Mistake(
                    line, f"no anchor is named {quoted(event.anchor)}. To give a pattern, put it in quotes."
                )
            node, values, characters = self.anchors[event.anchor]
            self.count(values, characters, line)
            return node
        if getattr(event, "tag", None):
            raise Mistake(line, 'a value cannot start with "!". To leave something out, use "unless".')
        values, characters = self.values, self.characters
        if isinstance(event, yaml.ScalarEvent):
            self.count(1 + event.value.count(","), len(event.value), line)  # commas may make it a list
            node = _text(event, line)
        else:
            self.count(1, 0, line)
            node = self.collection(event, level, line)
        if event.anchor:
            self.anchors[event.anchor] = (node, self.values - values, self.characters - characters)
        return node

    def collection(self, opening: yaml.NodeEvent, level: int, line: int) -> Items | Pairs:
        if level > MAX_LEVELS:
            raise Mistake(line, _TOO_DEEP)
        children = []
        while isinstance(event := next(self.events), yaml.NodeEvent):
            children.append(self.node(event, level + 1))
        node = (
            _pairs(line, children) if isinstance(opening, yaml.MappingStartEvent) else Items(line, children)
        )
        node.bracketed = bool(getattr(opening, "flow_style", False))
        # The parser ends a block where the next thing begins, which would take in the comments above that.
        node.span = (_span(opening)[0], _span(event)[1] if node.bracketed else children[-1].span[1])
        return node

    def count(self, values: int, characters: int, line: int) -> None:
        self.values += values
        self.characters += characters
        if self.values > MAX_VALUES:
            raise Mistake(line, f"the policy holds more than {MAX_VALUES:,} values, counting aliases.")
        if self.characters > MAX_POLICY_BYTES:
            raise Mistake(line, f"{_TOO_LARGE}, with its aliases written out.")


def _text(event: yaml.ScalarEvent, line: int) -> Text:
    value, span = event.value.strip(), _span(event)
    if event.style:
        return Text(line, value, bare=False, span=span)
    if curly := _CURLY_QUOTES.fullmatch(value):
        return Text(line, curly[1].strip(), bare=False, span=span)
    return Text(line, "" if value in _NULLS else value, span=span)


def _span(event: yaml.Event) -> Span:
    return (event.start_mark.index, event.end_mark.index) if event.start_mark and event.end_mark else (0, 0)


def is_blank(node: Node) -> bool:
    return isinstance(node, Text) and not node.value


def _pairs(line: int, children: list[Node]) -> Pairs:
    mapping = Pairs(line)
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key, Text):
            raise Mistake(key.line, "a key must be a word, not a list or a mapping.")
        if key.value == "<<":
            for merged in value.items if isinstance(value, Items) else [value]:
                if not isinstance(merged, Pairs):
                    raise Mistake(key.line, '"<<" takes a mapping, or a list of them.')
                mapping.defaults.append(merged)
        elif not (is_blank(value) and _rejoin_number(mapping, key)):
            mapping.pairs.append((key, value))
    return mapping


def _rejoin_number(mapping: Pairs, key: Text) -> bool:
    """YAML reads `{limit: 1,000}` as a limit of 1 and a key "000"."""
    if not mapping.pairs:
        return False
    name, start = mapping.pairs[-1]
    touches = isinstance(start, Text) and start.span[1] + 1 == key.span[0] and start.value[-1:].isdigit()
    if isinstance(start, Text) and touches and start.bare and key.bare and key.value[:1].isdigit():
        mapping.pairs[-1] = (
            name,
            Text(start.line, f"{start.value},{key.value}", span=(start.span[0], key.span[1])),
        )
        return True
    return False
