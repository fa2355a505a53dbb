"""Audit entries for export. One that does not verify is marked with its `problem`."""

import json
from collections.abc import Iterable
from typing import Any

from breaker.store import spreadsheets
from breaker.store.models import AuditEntry

COLUMNS = (
    "number",
    "at",
    "kind",
    "fleet",
    "subject",
    "trip",
    "actor",
    "via",
    "reason",
    "data",
    "mac",
    "problem",
)


def record_of(entry: AuditEntry, problem: str = "") -> dict[str, Any]:
    """What was signed, in its order, and then the signature."""
    return entry.record | {"mac": entry.mac} | ({"problem": f"This entry {problem}."} if problem else {})


def as_json_lines(records: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def csv_header() -> str:
    return spreadsheets.header(COLUMNS)


def as_csv(records: Iterable[dict[str, Any]]) -> str:
    return spreadsheets.lines([record.get(name, "") for name in COLUMNS] for record in records)
