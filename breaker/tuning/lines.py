"""Where a replay's lines come from: a file of reports, or a fleet's history."""

import codecs
import io
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from breaker.engine.errors import BreakerError, Invalid, TooLarge
from breaker.engine.parsing import MAX_BODY_BYTES, decode_json, export_action, parse_report
from breaker.store import codec
from breaker.tuning.scratch import Line

REFUSED = "refused "  # before the stored form of an ask that got no permit


class FileLines:
    """Reports as JSON Lines. A bad line raises Invalid as `NAME:LINE: what is wrong`."""

    def __init__(self, file: io.BufferedReader, name: str) -> None:
        is_wide = file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell saves
        encoding, errors = ("utf-16", "replace") if is_wide else ("utf-8-sig", "surrogateescape")
        self._text = io.TextIOWrapper(file, encoding, errors)
        self._name = name
        self.characters = 0
        self.reports = 0
        self.settlements = 0  # left out: they name a permit, and say nothing of who did what

    def __iter__(self) -> Iterator[Line]:
        for number, text in enumerate(iter(lambda: self._text.readline(MAX_BODY_BYTES + 2), ""), 1):
            self.characters += len(text)
            if text.isspace():
                continue
            try:
                line = self._parse(number, text)
            except BreakerError as error:
                raise Invalid(f"{self._name}:{number}: {error.detail}") from None
            if line.report.call is None:
                self.settlements += 1
            else:
                self.reports += 1
                yield line

    def _parse(self, number: int, text: str) -> Line:
        if text.lstrip().startswith("["):
            raise Invalid("This is a list. Put one report on each line, as `jq -c '.[]'` does.")
        if len(text) > MAX_BODY_BYTES + 1:
            raise TooLarge(f"The line is longer than {MAX_BODY_BYTES // 1024**2} MiB.")
        line = _line(number, decode_json(text.rstrip().encode(errors="surrogateescape")))
        if line.report.call and line.report.at is None:
            raise Invalid('at is required, as in "at": "2026-03-01T09:30:00Z".')
        return line


def from_stored(texts: Iterable[str]) -> Iterator[Line]:
    """Actions in their stored form, with their figures as the agent gave them, for any policy to price."""
    for number, text in enumerate(texts, 1):
        action = codec.ACTION.load(text.removeprefix(REFUSED))
        report, figures = parse_report(export_action(action), exported=True), action.figures()
        # Only an action that never ran has no figures at all, which is what makes it free.
        never_ran = action.outcome == "cancelled" and figures.empty and action.priced_by is None
        report.figures = figures if never_ran else replace(figures, tokens=action.tokens)
        if was_refused := text.startswith(REFUSED):
            report.id = f"\n{action.number}"  # no agent's id, and the same in each trip that keeps this ask
        yield Line(number, report, action.asked, action.estimate or figures, was_refused)


def _line(number: int, value: object) -> Line:
    return Line(number, parse_report(value, exported=True), isinstance(value, dict) and "expires_at" in value)
