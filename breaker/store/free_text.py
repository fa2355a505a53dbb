"""What people type, made fit to store."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Free text that both databases accept. A reason is repaired, since refusing it could delay a stop."""
    return _UNSTORABLE.sub("\ufffd", text).strip()
