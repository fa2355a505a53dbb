"""What people type, made fit to store."""

import re

LONGEST_REASON = 2000

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Free text that both databases accept. A reason is repaired, since refusing it could delay a stop."""
    return _UNSTORABLE.sub("\ufffd", text).strip()


def pasted(text: str) -> str:
    """An address or key, without the quotes and invisible characters that come along in a copy."""
    return text.strip().strip("\ufeff\u200b\"'<>").strip()


def clean_reason(text: str) -> str:
    """Cut rather than refused. Where a person can try again at no risk, a form may refuse it first."""
    text = storable(text)
    return text if len(text) <= LONGEST_REASON else f"{text[: LONGEST_REASON - 1]}…"
