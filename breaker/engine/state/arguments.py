"""Reading the text that `pack_arguments` makes."""

import json
from decimal import Decimal
from typing import Any

_DIGEST_KEYS = frozenset({"$digest", "preview", "shape", "intent", "sketch", "empty"})
_LONGEST_INTEGER = 100  # digits; reading one takes quadratic time, and reading a decimal does not


def unpack_arguments(text: str) -> Any:
    return json.loads(text, parse_float=Decimal, parse_int=_integer)


def is_digest(value: object) -> bool:
    """Whether this stands in for a value that was not sent, or was too large to keep."""
    return isinstance(value, dict) and "$digest" in value and value.keys() <= _DIGEST_KEYS


def _integer(text: str) -> int | Decimal:
    return int(text) if len(text) <= _LONGEST_INTEGER else Decimal(text)
