"""A request's bytes as JSON values, with every fraction an exact decimal."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import accumulate

from breaker.engine.errors import Invalid, TooLarge
from breaker.engine.quantities import read_integer

MAX_BODY_BYTES = 4 * 1024 * 1024
MAX_DEPTH = 64
MAX_REPORTS = 1000

_SPACE = re.compile(r"[ \t\n\r]*")
_STEPS = bytes.maketrans(b"[{]},", b"\x01\x01\xff\xff\x00")  # as signed bytes: in, out and along
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'[{]},"')


def decode_json(body: bytes) -> object:
    """One JSON value. Lone surrogates, NaN and stray bytes pass, for the field that holds them to judge."""
    body = _as_utf8(body)
    if body.count(b"{") + body.count(b"[") > MAX_DEPTH and MAX_DEPTH + 1 in _depths(body):
        raise _too_deep()
    return _decoded(body)


def decode_batch(body: bytes) -> object:
    """One value, or an iterator over a list of them. Each item may be as deep as it could be alone."""
    body = _as_utf8(body)
    if not body.lstrip().startswith(b"["):
        return decode_json(body)
    if len(body) > 2 * MAX_DEPTH:
        _check_list(body)
    return _items(body.decode("utf-8", "surrogateescape"))


def body_too_large() -> TooLarge:
    return TooLarge(f"The body is larger than {MAX_BODY_BYTES // 1024**2} MiB.")


def _as_utf8(body: bytes) -> bytes:
    if len(body) > MAX_BODY_BYTES:
        raise body_too_large()
    if body.startswith(b'{"'):
        return body
    encoding = json.detect_encoding(body)
    if encoding.startswith("utf-8"):
        return body.removeprefix(b"\xef\xbb\xbf")
    return body.decode(encoding, "replace").encode()


def _depths(body: bytes) -> Iterator[int]:
    """The depth after each bracket and comma that stands outside strings, found without parsing."""
    if b"\\" in body:
        body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = body.translate(_STEPS, _NOT_STRUCTURE).replace(b'""', b"")
    return accumulate(memoryview(b"".join(marks.split(b'"')[::2])).cast("b"))


def _check_list(body: bytes) -> None:
    """An item brings the depth back to 1 twice at most: with its last bracket, and with its comma."""
    telling = {1, MAX_DEPTH + 2}
    for count, depth in enumerate(filter(telling.__contains__, _depths(body))):
        if depth > 1:
            raise _too_deep()
        if count >= 2 * MAX_REPORTS:
            raise _too_many()


def _too_deep() -> Invalid:
    return Invalid(f"The JSON is nested more than {MAX_DEPTH} levels deep.")


def _too_many() -> TooLarge:
    return TooLarge(f"A list holds at most {MAX_REPORTS:,} reports.")


def _decoded(body: bytes) -> object:
    text = body.decode("utf-8", "surrogateescape")
    if not text or text.isspace():
        raise Invalid("The body is empty. Send a JSON object.")
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise _not_json(error) from None


def _items(text: str) -> Iterator[object]:
    """One at a time: a whole list can take thirty times its size in memory, and hold the GIL meanwhile."""
    try:
        at = _skip_space(text, 0)
        if not text.startswith("[", at):
            raise json.JSONDecodeError("Expecting value", text, at)
        at, count = _skip_space(text, at + 1), 0
        while not text.startswith("]", at):
            if count:
                if not text.startswith(",", at):
                    raise json.JSONDecodeError("Expecting ',' delimiter", text, at)
                at = _skip_space(text, at + 1)
            item, at = _DECODER.raw_decode(text, at)
            at, count = _skip_space(text, at), count + 1
            if count > MAX_REPORTS:
                raise _too_many()
            yield item
        if (at := _skip_space(text, at + 1)) < len(text):
            raise json.JSONDecodeError("Extra data", text, at)
    except json.JSONDecodeError as error:
        raise _not_json(error) from None


def _skip_space(text: str, at: int) -> int:
    return found.end() if (found := _SPACE.match(text, at)) else at


def _not_json(error: json.JSONDecodeError) -> Invalid:
    cause = error.msg.removesuffix(" at").removesuffix(" starting").partition(" (")[0]
    return Invalid(f"This is not valid JSON: {cause} at character {error.pos + 1:,}.")


def _fraction(text: str) -> Decimal | float:
    try:
        return Decimal(text)
    except ArithmeticError:  # an exponent beyond any decimal's
        return float(text)


# Faster parsers refuse what agents' tools really return: NaN, lone surrogates and raw newlines.
_DECODER = json.JSONDecoder(parse_float=_fraction, parse_int=read_integer, strict=False)
