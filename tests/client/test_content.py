import dataclasses
import json
import threading
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breaker_client._content import MAX_ARGUMENT_CHARACTERS, MAX_CHARACTERS, pack, pack_arguments
from breaker_client._outcomes import classify


class Unprintable:
    def __str__(self):
        raise RuntimeError("no")


@dataclasses.dataclass
class Login:
    user: str
    password: str = dataclasses.field(repr=False)


def nested(levels):
    value = []
    for _ in range(levels):
        value = [value]
    return value


def cycle():
    value = {}
    value["self"] = value
    return value


def depth(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if inner is None else 1 + max(map(depth, inner), default=0)


def assert_sendable(packed):
    assert len(json.dumps(packed, allow_nan=False, ensure_ascii=False).encode()) < 5 * MAX_CHARACTERS
    assert depth(packed) < 60


AWKWARD = {
    "unprintable": Unprintable(),
    "cycle": cycle(),
    "deep": nested(100),
    "deeper than the stack": nested(100_000),
    "nan": [float("nan"), float("inf")],
    "huge integer": 10**10_000,
    "mixed keys": {1: "a", "b": 2, (3, 4): None},
    "surrogate": "\ud800",
    "bytes": b"\xff" * 1_000_000,
    "lock": threading.Lock(),
    "class": Login,
    "large": "x" * 5_000_000,
}


@pytest.mark.parametrize("name", AWKWARD)
def test_any_value_becomes_small_valid_json(name):
    assert_sendable(pack(AWKWARD[name]))


leaves = st.none() | st.integers() | st.floats() | st.decimals() | st.binary() | st.text(st.characters())
keys = st.text() | st.integers() | st.none()


@settings(derandomize=True, deadline=None, database=None)
@given(st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=12))
def test_packing_is_repeatable_and_valid(value):
    assert_sendable(pack(value))
    assert pack(value, digest_only=True) == pack(value, digest_only=True)


def test_large_values_that_differ_only_at_the_end_keep_different_digests():
    one, other = (pack("x" * 100_000 + end) for end in "ab")

    assert one["preview"] == other["preview"]
    assert one["$digest"] != other["$digest"]


def test_a_digest_alone_ignores_key_order_and_holds_no_content():
    packed = pack({"a": 1, "b": "secret"}, digest_only=True)

    assert packed == pack({"b": "secret", "a": 1}, digest_only=True)
    assert list(packed) == ["$digest"]


def test_an_iterator_is_not_consumed():
    rows = iter([1, 2])
    pack({"rows": rows})

    assert list(rows) == [1, 2]


def test_objects_keep_their_fields_but_not_those_hidden_from_repr():
    assert pack([Login("ana", "hunter2"), Decimal("0.10"), {2, 1}]) == [{"user": "ana"}, "0.10", [1, 2]]


def test_content_cannot_pose_as_a_digest():
    assert pack({"$digest": "abcdef12"}) == '{"$digest": "abcdef12"}'


@pytest.mark.parametrize(
    ("outcome", "results"),
    [
        ("ok", [None, 0, False, "fine", [0], {"error": None}, {"errors": []}, {"errors": 3}, Unprintable()]),
        ("ok", [{"status": "failed"}, "No error: all good", "[not json", {"results": [1], "rows": []}]),
        ("empty", ["", " \n", [], (), {}, b"", "[]", {"results": [], "query": "a"}, '{"items": []}']),
        ("error", [{"error": "no"}, {"error": True}, {"errors": ["no"]}, {"ok": False}, {"isError": True}]),
        ("error", ['{"error": "no"}', "Error: no", "ValueError: no", {"status": "error"}, OSError()]),
    ],
)
def test_outcomes_are_read_from_results(outcome, results):
    assert [classify(result)[0] for result in results] == [outcome] * len(results)


@pytest.mark.parametrize("form", [dict, json.dumps], ids=["data", "JSON text"])
def test_large_arguments_keep_their_small_values(form):
    long = "x" * (2 * MAX_ARGUMENT_CHARACTERS)
    packed = pack_arguments(form({"amount": 9000, "order": {"customer": "acme", "scan": long}}))

    assert (packed["amount"], packed["order"]["customer"]) == (9000, "acme")
    assert "$digest" in packed["order"]["scan"]


@pytest.mark.parametrize("name", AWKWARD)
def test_any_arguments_can_be_sent(name):
    assert_sendable(pack_arguments({"long": "x" * (2 * MAX_ARGUMENT_CHARACTERS), "other": AWKWARD[name]}))
