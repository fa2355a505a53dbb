"""Audit entries for reading and for export. An entry that was tampered with must still be shown."""

import csv
import io
import json
import re
from collections.abc import Iterable
from typing import Any

from breaker.engine import clock
from breaker.store.models import AuditEntry

COLUMNS = ("number", "at", "kind", "fleet", "subject", "trip", "actor", "via", "reason", "data", "mac")
LONGEST_CELL = 32_000  # Excel spills a longer one into the next row

# Where a cell may begin: some spreadsheets split at semicolons or tabs, whatever the quotes say.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[ \"\xa0]{0,64}[=+\-@\uff1d\uff0b\uff0d\uff20]| {65})")


def record_of(entry: AuditEntry) -> dict[str, Any]:
    """What was signed, in its order, and then the signature."""
    try:
        signed = entry.content
        if isinstance(signed["data"], dict):
            return signed | {"mac": entry.mac}
    except (ValueError, TypeError, KeyError):
        pass
    columns = {name: getattr(entry, name) for name in ("number", "kind", "fleet", "subject", "actor", "trip")}
    at = clock.rfc3339(clock.from_datetime(entry.at))
    return columns | {"at": at, "data": {"unreadable": entry.text}, "mac": entry.mac}


def as_json_lines(entries: Iterable[AuditEntry]) -> str:
    return "".join(json.dumps(record_of(entry), separators=(",", ":")) + "\n" for entry in entries)


def csv_header() -> str:
    return "\ufeff" + _csv([COLUMNS])  # without the mark, Excel does not read UTF-8


def as_csv(entries: Iterable[AuditEntry]) -> str:
    return _csv([cell(record.get(name, "")) for name in COLUMNS] for record in map(record_of, entries))


def cell(value: object) -> str:
    """Text that no spreadsheet takes for a formula."""
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else str(value)
    text = _FORMULA.sub(r"\1'", text)
    return text if len(text) <= LONGEST_CELL else text[:LONGEST_CELL] + "…"


def _csv(rows: Iterable[Iterable[str]]) -> str:
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(rows)
    return out.getvalue()
