"""A list of reports is decoded one item at a time."""

import random

import pytest

from breaker.engine.errors import Invalid
from breaker.engine.parsing.bodies import decode_batch, decode_json

PIECES = (b"[", b"]", b"]", b",", b",", b" ", b"\n", b"\x0c", b"1", b"{}", b'{"a": [1.5]}', b'"],"', b'"')


def outcome(decode):
    try:
        return decode()
    except Invalid as error:
        return error.detail.partition(":")[0]  # the cause is worded by the version of Python


def test_items_and_errors_are_those_of_the_whole_list():
    chance, accepted = random.Random(1), 0
    for _ in range(20_000):
        body = (
            chance.choice([b"", b" ", b"\x0c"])
            + b"["
            + b"".join(chance.choices(PIECES, k=chance.randrange(6)))
        )
        whole = outcome(lambda body=body: decode_json(body))

        assert outcome(lambda body=body: list(decode_batch(body))) == whole, body
        accepted += isinstance(whole, list)

    assert accepted > 100


def test_an_item_is_given_before_the_next_is_read():
    items = decode_batch(b'[{"a": 1}, broken]')

    assert next(items) == {"a": 1}
    with pytest.raises(Invalid, match="character 12"):
        next(items)
