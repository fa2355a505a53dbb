"""One entry of a policy's `rules`."""

from collections.abc import Callable
from datetime import tzinfo
from functools import partial
from typing import Any, get_args

from breaker.engine import clock
from breaker.engine.names import clean_name
from breaker.engine.policy.file import nodes
from breaker.engine.policy.file.filters import read_filter, read_label
from breaker.engine.policy.file.units import is_percentage, read_measure, read_seconds
from breaker.engine.policy.file.yaml_tree import Mistake, Node, Text
from breaker.engine.quantities import LARGEST, Unit
from breaker.engine.rules.rule import Effect, Rule
from breaker.engine.signals import SIGNALS, Budget, Signal, signal_named
from breaker.engine.signals.tripped_runs import TrippedRuns
from breaker.engine.state.actions import Outcome
from breaker.engine.state.windows import FOREVER, ONE_ACTION, Day, Month, Sliding, Window
from breaker.engine.wording import advice, echo, guess, listed, quoted

MAX_APPROVALS = 10
LONGEST_WINDOW_DAYS = 366

_PER = ("agent", "run", "fleet", "action", "target", "labels.KEY")
_WINDOW_NAMES = {
    "sliding": "a length of time such as 10m",
    "day": '"day"',
    "month": '"month"',
    "action": '"action"',
    "forever": "no window",
}


def read_rule(node: Node, zone: tzinfo, mistakes: nodes.Mistakes) -> Rule | None:
    """None if it has mistakes, which are added to `mistakes`."""
    given = nodes.entries(node, "a rule")
    count_before = len(mistakes)
    name = given["name"][1] if "name" in given else None
    where = f"rule {quoted(name.value)}: " if isinstance(name, Text) and name.value else ""
    values: dict[str, Any] = {}

    for word, (key, value) in given.items():
        with mistakes.noted(where):
            if word in _READERS:
                values[word] = _READERS[word](value, word)
            elif word == "window":
                values[word] = _window(value, zone)
            elif word != "limit":
                raise nodes.unknown_key(key, value, [*_READERS, "limit", "window"])
    if len(mistakes) == count_before:  # a mistyped key explains a missing one
        for word in ("name", "signal", "limit"):
            if word not in given:
                mistakes.append(Mistake(node.line, f'{where or "a rule: "}"{word}" is missing.'))
    if "signal" in values:
        signal = signal_named(values["signal"])
        if "limit" in given:
            with mistakes.noted(where):
                values |= _limit(given["limit"][1], signal)
        lines = {word: key.line for word, (key, _) in given.items()}
        for check in (_check_options, _check_window, _check_anomaly, _check_error, _check_hold):
            with mistakes.noted(where):
                check(signal, values, lines)
    return Rule(line=node.line, **values) if len(mistakes) == count_before else None


def _limit(node: Node, signal: type[Signal]) -> dict[str, Any]:
    share = signal is TrippedRuns and isinstance(node, Text) and is_percentage(node.value)
    unit = Unit.SHARE if share else signal.unit
    return {"limit": nodes.read(node, "limit", partial(read_measure, unit=unit)), "share": share}


def _check_options(signal: type[Signal], values: dict[str, Any], lines: dict[str, int]) -> None:
    for word, line in lines.items():
        takers = [name for name, other in SIGNALS.items() if word in other.options]
        if takers and word not in signal.options:
            raise Mistake(line, f'"{word}" is only for {listed(takers, "and")}.')
    if signal is TrippedRuns and "min_actions" in lines and values.get("share") is False:
        raise Mistake(lines["min_actions"], '"min_actions" needs a limit that is a share, such as 25%.')


def _check_window(signal: type[Signal], values: dict[str, Any], lines: dict[str, int]) -> None:
    if "window" in lines and "window" not in values:
        return  # it could not be read
    name, kind = quoted(values["signal"]), values.get("window", FOREVER).kind
    if kind not in signal.windows:
        fitting = listed(text for other, text in _WINDOW_NAMES.items() if other in signal.windows)
        fault = "cannot have this window" if "window" in lines else "needs a window"
        line = lines.get("window", lines["signal"])
        raise Mistake(line, f"the signal {name} {fault}. Give it {fitting}.")


def _check_anomaly(signal: type[Signal], values: dict[str, Any], lines: dict[str, int]) -> None:
    deaf = not (signal.implements("on_anomaly") or signal.implements("on_run_tripped"))
    if deaf and "match" in values and "anomaly" in values["match"].patterns:
        name = quoted(values["signal"])
        raise Mistake(lines["match"], f'the signal {name} counts no anomalies, so "anomaly" can never match.')


def _check_error(signal: type[Signal], values: dict[str, Any], lines: dict[str, int]) -> None:
    for word in ("match", "unless"):
        if word in values and "error" in values[word].patterns and not signal.matches_errors:
            takers = listed((name for name, other in SIGNALS.items() if other.matches_errors), "and")
            raise Mistake(lines[word], f'"error" is known only at the report, so it is only for {takers}.')


def _check_hold(signal: type[Signal], values: dict[str, Any], lines: dict[str, int]) -> None:
    if values.get("effect") == "hold" and not (issubclass(signal, Budget) or signal.is_judged_at_ask()):
        fault = f"the signal {quoted(values['signal'])} is judged once the action has happened"
        raise Mistake(lines["effect"], f'{fault}, so it cannot hold. Use "trip", "cap" or "warn".')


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


def _window(node: Node, zone: tzinfo) -> Window:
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


_READERS: dict[str, Callable[[Node, str], object]] = {
    "name": partial(nodes.read, reader=clean_name),
    "signal": _signal,
    "per": _per,
    "match": read_filter,
    "unless": read_filter,
    "effect": partial(nodes.choice, choices=get_args(Effect)),
    "approvals": partial(_whole_number, largest=MAX_APPROVALS),
    "required": nodes.boolean,
    "min_actions": partial(_whole_number, largest=int(LARGEST)),
    "outcomes": _outcomes,
    "parallel": partial(nodes.choice, choices=("each", "once")),
    "of": partial(nodes.choice, choices=("actions", "spend")),
}
