"""The fields of a rule, declared once. The parser, the forms, the JSON Schema and the reference use them."""

from collections.abc import Callable, Mapping
from datetime import tzinfo
from functools import partial
from typing import Literal, NamedTuple, get_args

from msgspec import structs

from breaker.engine import clock
from breaker.engine.names import clean_name
from breaker.engine.policy.file import nodes
from breaker.engine.policy.file.filters import read_filter, read_label
from breaker.engine.policy.file.units import read_measure, read_seconds
from breaker.engine.policy.file.yaml_tree import Mistake, Node, Text
from breaker.engine.quantities import LARGEST, Unit
from breaker.engine.rules.rule import Rule
from breaker.engine.signals import SIGNAL_LABELS, SIGNALS
from breaker.engine.state.actions import Outcome
from breaker.engine.state.windows import FOREVER, ONE_ACTION, Day, Month, Sliding, Window
from breaker.engine.wording import advice, echo, guess, quoted

MAX_APPROVALS = 10
LONGEST_WINDOW_DAYS = 366

_PER = {
    "agent": "Each agent",
    "run": "Each run",
    "fleet": "The whole fleet",
    "action": "Each action, such as one tool",
    "target": "Each target, such as one provider",
    "labels.KEY": "Each value of a label, such as one customer",
}
_EFFECTS = {
    "trip": "Stop until a person re-authorizes",
    "cap": "Refuse only that action",
    "hold": "Hold that action for approval",
    "warn": "Only warn",
}
_PARALLEL = {"each": "Count each", "once": "Count as one"}
_OF = {"actions": "Actions", "spend": "Spend"}


class Field(NamedTuple):
    key: str
    label: str
    meaning: str
    shape: Literal["text", "quantity", "boolean", "choice", "choices", "conditions"]
    # None for `limit` and `window`, whose reading depends on the signal and on the time zone.
    read: Callable[[Node, str], object] | None
    # With their labels. In `labels.KEY` and `amounts.NAME`, the author fills in the capitals.
    choices: Mapping[str, str] = {}

    @property
    def is_required(self) -> bool:
        return self.key not in _DEFAULTS

    @property
    def signals(self) -> list[str]:
        """The only signals that take it. Empty if all do."""
        return [name for name, signal in SIGNALS.items() if self.key in signal.options]

    @property
    def default(self) -> str | list[str]:
        """As a policy would write it. Empty if it cannot be written, or there is none."""
        match _DEFAULTS.get(self.key):
            case frozenset() as values:
                return sorted(values)
            case str() | int() as value:
                return str(value).lower()
        return ""


def _signal(node: Node, key: str) -> str:
    text = nodes.one(node, key)
    word = nodes.keyword(text.value)
    if word.startswith("amounts."):
        amount = Text(text.line, word.removeprefix("amounts."))
        return f"amounts.{nodes.read(amount, 'the NAME of amounts.NAME', clean_name)}"
    if word not in SIGNALS:
        hint = ' Did you mean "spend"?' if word in ("cost", "budget") else advice(word, SIGNALS)
        raise Mistake(text.line, f"unknown signal {quoted(text.value)}.{hint}")
    return word


def _per(node: Node, key: str) -> str:
    text = nodes.one(node, key)
    if nodes.keyword(text.value).startswith("labels."):
        return read_label(text)
    if text.value.lower() in ("minute", "hour", "day", "month") or read_seconds(text.value):
        raise Mistake(
            text.line, f'per says what is counted apart. For a period, write "window: {echo(text.value)}".'
        )
    return nodes.choice(text, key, _PER)


def read_window(node: Node, zone: tzinfo) -> Window:
    text = nodes.one(node, "window")
    word = text.value.lower()
    if word in ("day", "daily"):
        return Day(zone)
    if word in ("month", "monthly"):
        return Month(zone)
    if word == "action":
        return ONE_ACTION
    if word in ("forever", "for ever"):
        return FOREVER
    seconds = read_seconds(f"1 {word}" if word in ("second", "minute", "hour") else word)
    if seconds is None:
        hint = guess(word, ("day", "month", "action")) if word.isalpha() else ""
        forms = 'a length of time such as 30s, 5m, 24h or 7d, or "day", "month" or "action"'
        raise Mistake(text.line, f"window must be {forms}, not {quoted(text.value)}.{hint}")
    length = int(seconds * clock.SECOND)
    if not clock.SECOND <= length <= LONGEST_WINDOW_DAYS * clock.DAY:
        raise Mistake(text.line, f"window must be from 1 second to {LONGEST_WINDOW_DAYS} days long.")
    return Sliding(length)


def _whole_number(node: Node, key: str, largest: int) -> int:
    number = int(nodes.read(node, key, partial(read_measure, unit=Unit.COUNT)))
    if not 1 <= number <= largest:
        raise Mistake(node.line, f"{key} must be {'at least 1' if number < 1 else f'at most {largest}'}.")
    return number


def _outcomes(node: Node, key: str) -> frozenset[str]:
    return frozenset(nodes.choice(text, "an outcome", get_args(Outcome)) for text in nodes.several(node, key))


def _choice(key: str, label: str, meaning: str, choices: Mapping[str, str]) -> Field:
    return Field(key, label, meaning, "choice", partial(nodes.choice, choices=choices), choices)


_DEFAULTS = {one.name: one.default for one in structs.fields(Rule) if not one.required}
_FIELDS = (
    Field(
        "name",
        "Name",
        "Unique in the policy. Refusals, trips and grants use it.",
        "text",
        partial(nodes.read, reader=clean_name),
    ),
    Field("signal", "Measure", "What is measured.", "choice", _signal, SIGNAL_LABELS),
    Field(
        "limit",
        "Limit",
        "The most that is allowed, such as $5, 200, 50% or 2h. 0 means none, never unlimited.",
        "quantity",
        None,
    ),
    Field(
        "window",
        "Window",
        "How far back to count: a length such as 10m or 24h, or day, month or action. Without it, for ever.",
        "text",
        None,
    ),
    Field(
        "per",
        "Counted for",
        "What is counted apart, and what is stopped. An action that lacks the field is not counted.",
        "choice",
        _per,
        _PER,
    ),
    _choice("effect", "Above the limit", "What happens above the limit.", _EFFECTS),
    Field(
        "approvals",
        "Approvals",
        f"How many different people must agree to resume, or approve a hold. At most {MAX_APPROVALS}.",
        "quantity",
        partial(_whole_number, largest=MAX_APPROVALS),
    ),
    Field(
        "required",
        "Refuse an action that gives no figure",
        "A matching ask that leaves the quantity out is refused. A rule that only warns logs it instead.",
        "boolean",
        nodes.boolean,
    ),
    Field(
        "min_actions",
        "Fewest actions",
        "A share is not judged until the window holds this many reported actions, or runs.",
        "quantity",
        partial(_whole_number, largest=int(LARGEST)),
    ),
    Field(
        "outcomes",
        "Count as failed",
        "The outcomes that count as failed. Add empty to count searches that find nothing.",
        "choices",
        _outcomes,
        {outcome: outcome for outcome in get_args(Outcome)},
    ),
    _choice(
        "parallel",
        "Parallel failures",
        "How the failures of permits that were open together count.",
        _PARALLEL,
    ),
    _choice("of", "Surge in", "What is compared with the busiest earlier window.", _OF),
    Field(
        "match",
        "Only count some actions",
        "Only actions that meet all these conditions are counted.",
        "conditions",
        read_filter,
    ),
    Field(
        "unless",
        "Leave some actions out",
        "Actions that meet all these conditions are not counted.",
        "conditions",
        read_filter,
    ),
)
RULE_FIELDS = {field.key: field for field in _FIELDS}
