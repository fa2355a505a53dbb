"""CSV in which people's and agents' text stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable

from django.http import HttpResponse
from django.utils.http import content_disposition_header

CONTENT_TYPE = "text/csv; charset=utf-8"
LONGEST_CELL = 32_000  # Excel spills a longer one into the next row

# Where a cell may begin: some spreadsheets split at semicolons or tabs, whatever the quotes say.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[ \"\xa0]{0,64}[=+\-@\uff1d\uff0b\uff0d\uff20]| {65})")


def header(columns: Iterable[str]) -> str:
    return "\ufeff" + lines([columns])  # without the mark, Excel does not read UTF-8


def lines(rows: Iterable[Iterable[object]]) -> str:
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(map(cell, row) for row in rows)
    return out.getvalue()


def cell(value: object) -> str:
    """Text that no spreadsheet takes for a formula."""
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else str(value)
    text = _FORMULA.sub(r"\1'", text)
    return text if len(text) <= LONGEST_CELL else text[:LONGEST_CELL] + "…"


def download(text: str, filename: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=filename)
    return HttpResponse(text, content_type=CONTENT_TYPE, headers={"Content-Disposition": disposition})
