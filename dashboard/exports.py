"""Audit entries for reading and for export. An entry that was tampered with must still be shown."""

import json
from collections.abc import Iterable
from typing import Any

from breaker.engine import clock
from breaker.store import spreadsheets
from breaker.store.models import AuditEntry

COLUMNS = ("number", "at", "kind", "fleet", "subject", "trip", "actor", "via", "reason", "data", "mac")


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
    return spreadsheets.header(COLUMNS)


def as_csv(entries: Iterable[AuditEntry]) -> str:
    return spreadsheets.lines(
        [record.get(name, "") for name in COLUMNS] for record in map(record_of, entries)
    )
