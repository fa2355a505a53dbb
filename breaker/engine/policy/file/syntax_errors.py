"""Finds the line that caused a YAML syntax error, which the parser often notices only lines later."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import yaml

LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
LINES_TRIED = 6
LONGEST_TRIED = 16 * 1024  # each try parses the text again

_NO_COLON = 'expected "key: value", with a space after the colon.'
_OPEN_QUOTE = "a quote on this line is never closed."
_MISALIGNED = "this line is not indented like the others, or has text left over."
_CAUSES = (
    ("flow mapping", 'the "{" on this line needs a "}", and commas between its entries.'),
    ("flow sequence", 'the "[" on this line needs a "]", and commas between its entries.'),
    ("quoted scalar", _OPEN_QUOTE),
    ("simple key", _NO_COLON),
    ("mapping values", 'unexpected ":". Check the indentation and the line above, or add quotes.'),
    ("block mapping", _MISALIGNED),
    ("block collection", _MISALIGNED),
)


class Cause(NamedTuple):
    line: int
    message: str


def explain(error: yaml.MarkedYAMLError, text: str) -> Cause:
    lines = text.rstrip().split("\n")
    noticed = _as_reported(error, lines)
    if len(text) > LONGEST_TRIED or "tabs" in noticed.message:
        return noticed
    last = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(lines))
    return _open_quote(text, last) or _mended_by_one_line(lines, last) or noticed


def _as_reported(error: yaml.MarkedYAMLError, lines: list[str]) -> Cause:
    context, problem = error.context or "", error.problem or ""
    # What was left open is found out lines later. Its start is the place to look.
    left_open = any(word in context for word in ("flow mapping", "flow sequence", "quoted", "simple key"))
    mark = error.context_mark if left_open and error.context_mark else error.problem_mark
    number = min(mark.line + 1 if mark else 1, len(lines))
    if "\t" in lines[number - 1][: _indent(lines[number - 1])]:
        return Cause(number, "indent with spaces, not tabs.")
    if "alias" in context:
        return Cause(number, 'put a pattern that starts with "*" in quotes.')
    if "escape" in problem:
        return Cause(number, "a backslash in double quotes starts an escape. Use single quotes.")
    known = (message for word, message in _CAUSES if word in context or word in problem)
    return Cause(number, next(known, f"this is not valid YAML: {problem}."))


def _open_quote(text: str, last: int) -> Cause | None:
    """A quote that is left open runs on to the next one, and what follows that makes no sense."""
    for number, line in enumerate(text.split("\n")[:last], 1):
        if ('"' in line or "'" in line) and _ends_inside_quotes(line) and _closing_helps(text, number):
            return Cause(number, _OPEN_QUOTE)
    return None


def _ends_inside_quotes(line: str) -> bool:
    try:
        deque(yaml.scan(line.lstrip(), LOADER), 0)
    except yaml.MarkedYAMLError as error:
        return "quoted scalar" in (error.context or "") and "escape" not in (error.problem or "")
    return False


def _closing_helps(text: str, number: int) -> bool:
    """False for a long text in quotes, which properly ends on a later line."""
    with suppress(yaml.YAMLError):
        for token in yaml.scan(text, LOADER):
            if token.start_mark.line + 1 == number <= token.end_mark.line:
                following = text[token.end_mark.index :].partition("\n")[0].strip()
                return following[:1] not in ("", ",", "}", "]", "#")
    return True


def _mended_by_one_line(lines: list[str], last: int) -> Cause | None:
    """A line near the error that lacks its colon, or else the one whose repair leaves the plainest YAML."""
    scored = [
        ((cause.message != _NO_COLON, oddities), cause)
        for cause, mended in _repairs(lines, last)
        if (oddities := _oddities([*lines[: cause.line - 1], mended, *lines[cause.line :]])) is not None
    ]
    return min(scored, key=itemgetter(0))[1] if scored else None


def _repairs(lines: list[str], last: int) -> Iterator[tuple[Cause, str]]:
    written = [index for index, line in enumerate(lines) if line.strip()[:1] not in ("", "#")]
    above = [index for index in written if index < last][-LINES_TRIED:]
    nearby = [*above, *[index for index in written if index >= last][:2]]
    indents = sorted({0, *(_indent(lines[index]) + step for index in nearby for step in (0, 2))})[:8]
    for index in reversed(above):
        line = lines[index]
        if mended := _with_colon(line):
            yield Cause(index + 1, _NO_COLON), mended
        for indent in indents:
            yield Cause(index + 1, "this line is not indented like the others."), " " * indent + line.lstrip()
        if not line.lstrip().startswith("-"):
            yield Cause(index + 1, 'start each rule with "- ".'), f"{line[: _indent(line)]}- {line.lstrip()}"


def _with_colon(line: str) -> str | None:
    """`mode enforce`, `mode:enforce` and `mode=enforce` as `mode: enforce`."""
    rest = line.lstrip(" -")
    key = next((rest[:end] for end, one in enumerate(f"{rest} ") if not (one.isalnum() or one in "_.")), "")
    if not key or f"{rest[len(key) :].lstrip()} ".startswith(": "):
        return None
    return f"{line[: len(line) - len(rest)]}{key}: {rest[len(key) :].lstrip(' :=')}"


def _oddities(lines: list[str]) -> int | None:
    """Counts keys with no value, and different widths of indentation. None if the YAML is still wrong."""
    try:
        events = list(yaml.parse("\n".join(lines), LOADER))
    except yaml.YAMLError:
        return None
    plain = [event for event in events if isinstance(event, yaml.ScalarEvent) and not event.style]
    if any(one.start_mark and one.end_mark and one.start_mark.line != one.end_mark.line for one in plain):
        return None  # a value that runs on into the next line is legal, but is no sign of a cure
    indents = [_indent(line) for line in lines if line.strip()[:1] not in ("", "#")]
    return sum(not one.value for one in plain) + len({b - a for a, b in pairwise(indents) if b > a})


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
