"""What changed between two texts, line by line."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

CONTEXT = 2
# Matching can take quadratic time. A longer text is shown as replaced whole.
MOST_LINES_MATCHED = 3_000


class Line(NamedTuple):
    change: Literal["same", "added", "removed", "gap"]
    number: int = 0
    text: str = ""


def between(old: str, new: str) -> list[Line]:
    before, after = _lines(old), _lines(new)
    if max(len(before), len(after)) > MOST_LINES_MATCHED:
        return [*_marked("removed", before, 0, len(before)), *_marked("added", after, 0, len(after))]
    lines: list[Line] = []
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(CONTEXT):
        if lines:
            lines.append(Line("gap"))
        for operation, old_start, old_end, start, end in group:
            if operation != "equal":
                lines += _marked("removed", before, old_start, old_end)
            lines += _marked("same" if operation == "equal" else "added", after, start, end)
    return lines


def whole(text: str) -> list[Line]:
    lines = _lines(text)
    return list(_marked("same", lines, 0, len(lines)))


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _marked(
    change: Literal["same", "added", "removed"], lines: list[str], start: int, end: int
) -> Iterator[Line]:
    return (Line(change, index + 1, lines[index]) for index in range(start, end))
