"""Reading the text that `pack_arguments` makes, and showing it to people."""

import json
import re
from decimal import Decimal
from typing import Any

from breaker.engine.quantities import read_integer
from breaker.engine.state.content import FORM_KEYS
from breaker.engine.state.masking import HIDDEN, names_a_secret, without_secrets

_SCHEME = re.compile(r"\b(?:bearer|basic) ", re.IGNORECASE)
_SEPARATOR = re.compile(r"[\s;|&`(]")


def unpack_arguments(text: str) -> Any:
    return json.loads(text, parse_float=Decimal, parse_int=read_integer)


def is_digest(value: object) -> bool:
    """Whether this stands in for a value that was not sent, or was too large to keep."""
    return isinstance(value, dict) and "$digest" in value and value.keys() <= FORM_KEYS


def has_digest(value: object) -> bool:
    if isinstance(value, dict):
        return is_digest(value) or any(map(has_digest, value.values()))
    return isinstance(value, list) and any(map(has_digest, value))


def masked(value: Any, name: str = "") -> Any:
    """Without secrets. Under a name such as `credentials`, every value is hidden, but no key."""
    if isinstance(value, dict):
        secret = names_a_secret(name)
        return {_encodable(key): masked(item, name if secret else key) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, name) for item in value]
    if value is None or isinstance(value, bool):
        return value
    if names_a_secret(name):
        return HIDDEN
    if isinstance(value, str):
        return without_secrets(_encodable(value))
    return str(value) if isinstance(value, float) else value  # NaN or infinity, which JSON cannot carry


def masks_several_words(value: object) -> bool:
    """Whether masking takes more than one word out of some text, which could hide a part of a command."""
    if isinstance(value, dict | list):
        return any(map(masks_several_words, value.values() if isinstance(value, dict) else value))
    if not isinstance(value, str):
        return False
    text = _SCHEME.sub("", value)
    return len(_SEPARATOR.findall(text)) > len(_SEPARATOR.findall(without_secrets(text)))


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
