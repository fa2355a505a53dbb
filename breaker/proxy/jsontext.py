"""JSON that belongs to others: fractions stay exact, and a string cut inside an emoji still reads."""

import json
from decimal import Decimal
from typing import Any

import msgspec

from breaker.engine.errors import TooLarge

MAX_VALUES = 1_000_000  # Each takes far more memory and time than its few bytes.

_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_encode = msgspec.json.Encoder(decimal_format="number").encode
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'[{,"')


def loads(text: bytes | str) -> Any:
    """Raises ValueError for whatever is not JSON."""
    try:
        try:
            return _decode(text)
        except ValueError:
            return json.loads(text, parse_float=Decimal)
    except (RecursionError, ArithmeticError):
        raise ValueError("it is nested too deeply, or holds a number out of range") from None


def limit_values(body: bytes) -> None:
    if len(body) > MAX_VALUES and count_values(body) > MAX_VALUES:
        raise TooLarge(f"The body holds more than {MAX_VALUES:,} JSON values.")


def count_values(text: bytes) -> int:
    """About how many there are, found without parsing: the brackets and commas outside strings."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = text.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    return sum(map(len, marks.split(b'"')[::2]))


def dumps(value: object) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, default=float).encode()
