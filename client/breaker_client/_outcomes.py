"""Reads the outcome of an action from what it returned, since many tools fail without raising."""

import json
import re
from collections.abc import Mapping
from typing import Any, Literal

from breaker_client._content import MAX_CHARACTERS, describe, simplify

Outcome = Literal["ok", "error", "rejected", "empty", "cancelled"]

_ERROR_TEXT = re.compile(r"\s*(\w*(error|exception)\s*:|traceback \(most recent call last\))", re.IGNORECASE)
_LIST_KEYS = ("results", "items", "data", "hits", "matches", "rows", "documents")


def classify(result: object) -> tuple[Outcome, object]:
    """The outcome, and the error if there is one. `None` is `ok`: many tools return nothing."""
    try:
        return _classify(result)
    except Exception:  # The result's own methods can raise anything.
        return "ok", None


def _classify(result: Any) -> tuple[Outcome, object]:
    if isinstance(result, str):
        return _classify_text(result)
    if isinstance(result, Mapping):
        return _classify_mapping(result)
    if isinstance(result, list | tuple | set | frozenset | bytes):
        return ("ok" if result else "empty"), None
    if isinstance(result, Exception):
        return "error", describe(result)
    if isinstance(status := getattr(result, "status_code", None), int) and status >= 400:
        return "error", f"HTTP {status}"
    if hasattr(result, "__dataclass_fields__") or hasattr(result, "model_dump"):
        return _classify(simplify(result))
    return "ok", None


def _classify_text(text: str) -> tuple[Outcome, object]:
    start = text[:200].lstrip()
    if not start and not text.strip():
        return "empty", None
    if _ERROR_TEXT.match(start):
        return "error", text
    if start.startswith(("{", "[")) and len(text) <= MAX_CHARACTERS:
        # Frameworks hand a tool's result on as JSON text.
        try:
            return _classify(json.loads(text))
        except ValueError:
            pass
    return "ok", None


def _classify_mapping(result: Mapping[Any, Any]) -> tuple[Outcome, object]:
    if error := result.get("error"):
        return "error", result if error is True else error
    # A number under `errors` is a finding, such as a linter's count, not a failure of the tool.
    if isinstance(errors := result.get("errors"), list) and errors:
        return "error", errors
    flagged = result.get("isError") is True or result.get("is_error") is True
    denied = result.get("ok") is False or result.get("success") is False
    if flagged or denied or result.get("status") == "error":
        return "error", result
    lists = [result[key] for key in _LIST_KEYS if isinstance(result.get(key), list)]
    return ("empty" if not result or (lists and not any(lists)) else "ok"), None
