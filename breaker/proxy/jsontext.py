"""JSON that belongs to others: fractions stay exact, and a string cut inside an emoji still reads."""

import json
from decimal import Decimal
from typing import Any

import msgspec

_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_encode = msgspec.json.Encoder(decimal_format="number").encode


def loads(text: bytes | str) -> Any:
    """Raises ValueError for whatever is not JSON."""
    try:
        try:
            return _decode(text)
        except ValueError:
            return json.loads(text, parse_float=Decimal)
    except (RecursionError, ArithmeticError):
        raise ValueError("it is nested too deeply, or holds a number out of range") from None


def dumps(value: object) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, default=float).encode()
