"""Reading the parts of a policy's tree, with a mistake for each that has the wrong shape."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import TypeVar
from unicodedata import normalize

from breaker.engine.errors import Invalid
from breaker.engine.policy.file.yaml_tree import Items, Mistake, Node, Pairs, Text, is_blank
from breaker.engine.values import BOOLEANS
from breaker.engine.wording import advice, quoted

Value = TypeVar("Value")
Word = TypeVar("Word", bound=str)


class Mistakes(list[Mistake]):
    """Collects mistakes, so that one reading finds them all."""

    @contextmanager
    def noted(self, where: str = "") -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            self.append(Mistake(mistake.line, f"{where}{mistake.message}"))


def keyword(text: str) -> str:
    """Spells "Min-Actions" as "min_actions". A name after a dot keeps its dashes."""
    head, dot, name = text.lower().partition(".")
    head = normalize("NFKC", head)  # full-width letters, from an East Asian keyboard
    return f"{head.strip().replace('-', '_').replace(' ', '_')}{dot}{name.strip()}"


def entries(node: Node, what: str, spelling: Callable[[str], str] = keyword) -> dict[str, tuple[Text, Node]]:
    """A mapping's keys and values, by the keys' plain spelling."""
    if not isinstance(node, Pairs):
        raise Mistake(node.line, f'{what} must be "key: value" entries, with a space after each colon.')
    found: dict[str, tuple[Text, Node]] = {}
    for key, value in node.pairs:
        name = spelling(key.value)
        if name in found:
            raise Mistake(
                key.line, f"{quoted(key.value)} is repeated. It is also on line {found[name][0].line}."
            )
        found[name] = (key, value)
    for defaults in node.defaults:
        for name, entry in entries(defaults, what, spelling).items():
            found.setdefault(name, entry)
    return found


def unknown_key(key: Text, value: Node, known: Collection[str]) -> Mistake:
    hint = advice(key.value, known)
    if ":" in key.value:
        hint = " Put a space after the colon."
    elif is_blank(value) and "?" not in hint:
        hint = " To give several values, put them in [brackets]."
    return Mistake(key.line, f"unknown key {quoted(key.value)}.{hint}")


def one(node: Node, key: str) -> Text:
    if not isinstance(node, Text):
        raise Mistake(node.line, f"{key} takes one value.")
    if not node.value:
        raise Mistake(node.line, f"{key} has no value.")
    return node


def several(node: Node, key: str) -> list[Text]:
    """One value, a list, or unquoted values with commas between them."""
    if isinstance(node, Pairs):
        raise Mistake(node.line, f"{key} takes one value or a list.")
    if isinstance(node, Items):
        if not node.items:
            raise Mistake(node.line, f"{key} is an empty list, which nothing can match.")
        return [one(item, f"each entry of {key}") for item in node.items]
    if node.bare and "[" not in node.value and node.value.strip(", "):
        return [Text(node.line, part.strip()) for part in node.value.split(",") if part.strip()]
    return [one(node, key)]


def read(node: Node, key: str, reader: Callable[[str, str], Value]) -> Value:
    """What `reader(text, key)` makes of a single value. Its complaint gets the value's line."""
    text = one(node, key)
    try:
        return reader(text.value, key)
    except Invalid as error:
        raise Mistake(text.line, error.detail) from None


def boolean(node: Node, key: str) -> bool:
    text = one(node, key)
    if text.value.lower() not in BOOLEANS:
        raise Mistake(text.line, f"{key} must be true or false, not {quoted(text.value)}.")
    return BOOLEANS[text.value.lower()]


def choice(node: Node, key: str, choices: Collection[Word]) -> Word:
    text = one(node, key)
    for word in choices:
        if word.lower() == keyword(text.value):
            return word
    raise Mistake(text.line, f"{key} cannot be {quoted(text.value)}.{advice(text.value, choices)}")
