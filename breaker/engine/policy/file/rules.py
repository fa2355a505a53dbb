"""One entry of a policy's `rules`."""

from datetime import tzinfo
from functools import partial
from typing import Any

from breaker.engine.policy.file import nodes
from breaker.engine.policy.file.fields import RULE_FIELDS, read_window
from breaker.engine.policy.file.units import is_percentage, read_measure
from breaker.engine.policy.file.yaml_tree import Mistake, Node, Text
from breaker.engine.quantities import Unit
from breaker.engine.rules.rule import Rule
from breaker.engine.signals import SIGNALS, Budget, Signal, signal_named
from breaker.engine.signals.tripped_runs import TrippedRuns
from breaker.engine.state.windows import FOREVER
from breaker.engine.wording import listed, quoted

_WINDOW_NAMES = {
    "sliding": "a length of time such as 10m",
    "day": '"day"',
    "month": '"month"',
    "action": '"action"',
    "forever": "no window",
}


def read_rule(node: Node, zone: tzinfo, mistakes: nodes.Mistakes, *, named: bool = True) -> Rule | None:
    """None if it has mistakes, which are added to `mistakes`. If `named`, they begin with the rule's name."""
    given = nodes.entries(node, "a rule")
    count_before = len(mistakes)
    name = given["name"][1] if "name" in given else None
    where = f"rule {quoted(name.value)}: " if named and isinstance(name, Text) and name.value else ""
    values: dict[str, Any] = {}

    for word, (key, value) in given.items():
        with mistakes.noted(where):
            if word not in RULE_FIELDS:
                raise nodes.unknown_key(key, value, RULE_FIELDS)
            if read := RULE_FIELDS[word].read:
                values[word] = read(value, word)
            elif word == "window":
                values[word] = read_window(value, zone)
    if len(mistakes) == count_before:  # a mistyped key explains a missing one
        for word, field in RULE_FIELDS.items():
            if field.is_required and word not in given:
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
    sees_anomalies = signal.implements("on_anomaly") or signal.implements("on_run_tripped")
    if not sees_anomalies and "match" in values and "anomaly" in values["match"].patterns:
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
