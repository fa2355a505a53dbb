"""Names as the server stores them, so that a kill's subject can be matched here."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

MAX_CHARACTERS = 200
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def clean(value: object) -> str:
    """A name that the server accepts. Models invent tool names, and a bad one must still be counted."""
    text = unicodedata.normalize("NFC", _UNPRINTABLE.sub(" ", str(value)).strip())
    if len(text) <= MAX_CHARACTERS:
        return text
    return f"{text[: MAX_CHARACTERS - 9]}~{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def optional(value: object) -> str | None:
    return None if value is None else clean(value) or None


def lowered(value: object) -> str:
    return clean(str(value).lower())


def clean_labels(labels: Mapping[str, object] | None) -> dict[str, str]:
    return {
        lowered(key): lowered(value) if isinstance(value, bool) else clean(value)  # As JSON spells it.
        for key, value in (labels or {}).items()
        if value is not None
    }


def subjects(fields: Mapping[str, Any]) -> frozenset[str]:
    """Everything whose stop would stop an action with these fields."""
    named = (f"{key}:{fields[key]}" for key in ("agent", "run", "action", "target") if fields.get(key))
    labelled = (f"labels.{key}:{value}" for key, value in (fields.get("labels") or {}).items())
    return frozenset(("fleet", *named, *labelled))
