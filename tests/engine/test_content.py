import json
import random
import uuid
from decimal import Decimal

import pytest

from breaker.engine.state.content import PREVIEW_CHARS, Content, likeness

KEY = "sk-" + "a1B2" * 8


def test_key_order_does_not_matter():
    assert Content.of({"a": 1, "b": {"c": 2, "d": 3}}) == Content.of({"b": {"d": 3, "c": 2}, "a": 1})


def test_a_decimal_is_the_number_that_was_sent():
    assert Content.of([Decimal("0.25")]) == Content.of([0.25])
    assert Content.of("1").digest != Content.of(1).digest


def test_digests_of_the_first_format_never_change():
    assert Content.of({"order": 17}).digest == "1:b0fd593b419f6882fb6faba9"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            f"pending, request {uuid.UUID(int=2**127 + 5)}",
            "pending, request fedcbafe-1d2c-4b3a-8f00-0123456789ab",
        ),
        ("at 2026-03-01T09:30:00Z", "at 2026-03-02T11:31:07.250Z"),
        ("[09:30:00] waiting", "[09:30:02] waiting"),
        ({"log": "a\n09:30:00 up"}, {"log": "a\n09:31:00 up"}),
        ({"now": 1772357400}, {"now": 1772357402.5}),
        ("3 failed in 0.52s", "3 failed in 11.07s"),
        ("<Job at 0x7f3a2c001d90>", "<Job at 0x7f3a2c0021f0>"),
        ({"message_id": 9000}, {"message_id": 9001}),
        ('{"messageId": "m-17"}', '{"messageId": "m-18"}'),
        ("sent, id=41", "sent, id=42"),
        ("msg_01XFDUDYJgAACzvnptvVoYEL", "msg_013Zva2CMHLNnXjNJJKqJ2EF"),
    ],
)
def test_ids_and_times_leave_the_shape_alone(one, other):
    assert Content.of(one).digest != Content.of(other).digest
    assert Content.of(one).shape == Content.of(other).shape


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"page": 1}, {"page": 2}),
        ("9 tests fail", "8 tests fail"),
        ("flights on 2026-03-01", "flights on 2026-03-02"),
        ({"paid": 12345678}, {"paid": 12345679}),
        ("41% done", "42% done"),
    ],
)
def test_ordinary_numbers_change_the_shape(one, other):
    assert Content.of(one).shape != Content.of(other).shape


def test_the_intent_ignores_a_nonce_but_not_the_id_of_a_record():
    one, other = str(uuid.uuid4()), str(uuid.uuid4())
    assert Content.of({"job": 1, "nonce": one}).intent == Content.of({"job": 1, "nonce": other}).intent
    assert Content.of({"id": one}).intent != Content.of({"id": other}).intent


def test_a_change_in_the_middle_of_a_long_text_shows():
    one, other = (Content.of("a " * 10**5 + middle + " z" * 10**5) for middle in ("red", "blue"))
    assert one.shape != other.shape


@pytest.mark.parametrize(
    "value",
    [
        {"password": "hunter2 a1B2"},
        {"db_password": 'quo"te a1B2'},
        {"headers": {"Authorization": "Basic a1B2a1B2"}},
        {"body": json.dumps({"apiKey": "a1B2"})},
        {"credentials": {"user": "u", "pin": "a1B2"}},
        {"text": f"first line\n{KEY}"},
        "{'secret': 'a1B2'}",
        "curl -H 'Authorization: Bearer a1B2a1B2' example.com",
        "mysql --password a1B2",
        "AWS_SECRET_ACCESS_KEY=a1B2 ./deploy",
        "postgres://app:a1B2@db/main",
        "https://example.com/?access_token=a1B2&page=2",
        "-----BEGIN RSA PRIVATE KEY-----\na1B2",
        "x " * 93 + KEY,
        {"$digest": "ab" * 32, "preview": f"key {KEY}"},
    ],
)
def test_secrets_stay_out_of_the_preview(value):
    assert "a1B2" not in Content.of(value).preview


def test_ordinary_text_stays_in_the_preview():
    assert Content.of({"max_tokens": 5, "q": "task-list"}).preview == '{"max_tokens":5,"q":"task-list"}'


@pytest.mark.parametrize(
    "value", ["", " \n", [], {}, "[]", "None", {"results": []}, {"count": 0, "hits": []}]
)
def test_nothing_is_empty(value):
    assert Content.of(value).empty


@pytest.mark.parametrize(
    "value", ["ok", 0, True, [0], {"ok": True}, {"error": None}, {"errors": [], "saved": 1}, "✓"]
)
def test_an_answer_is_not_empty(value):
    assert not Content.of(value).empty


def test_a_client_may_send_a_digest_in_place_of_content():
    one = Content.of({"$digest": "AB" * 32, "preview": "first"})
    assert one.preview == "first"
    assert (
        one.digest == Content.of({"$digest": "ab" * 32}).digest != Content.of({"$digest": "cd" * 32}).digest
    )


@pytest.mark.parametrize("value", [{"$digest": 5}, {"$digest": "no hex"}, {"$digest": "ab" * 32, "page": 2}])
def test_what_only_looks_like_a_digest_is_content(value):
    assert "$digest" in Content.of(value).preview


def test_rewording_is_alike_and_another_topic_is_not():
    first, reworded, other = (
        Content.of(text).sketch
        for text in ("find a cheap red desk lamp", "find a red desk lamp, cheap please", "cancel order seven")
    )
    assert likeness(first, reworded) > 0.8 > 0.2 > likeness(first, other)


def test_any_content_can_be_stored_and_comes_back_from_its_export():
    rng = random.Random(1)
    pieces = [
        "password",
        "token",
        "=",
        ":",
        '"',
        "'",
        "\\",
        " ",
        "\0",
        "\ud800",
        "é",
        "{",
        "[",
        "]",
        "x" * 45,
        KEY,
    ]
    pieces += ["Bearer ", "://", "@", "17", "\n", "漢"]
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randrange(60)))
        content = Content.of(rng.choice([text, {text: [text]}, {"$digest": "ab" * 8, "preview": text}]))
        assert len(content.preview) <= PREVIEW_CHARS
        assert b"\0" not in content.preview.encode()
        assert Content.of(json.loads(json.dumps(content.export()))) == content


@pytest.mark.parametrize("seed", range(5))
def test_a_sketch_has_the_same_words_with_or_without_characters_beyond_ascii(seed):
    chance = random.Random(seed)
    for _ in range(200):
        text = "".join(chr(chance.randrange(128)) for _ in range(chance.randrange(60)))

        assert Content.of(text).sketch == Content.of(f"{text} \N{EM DASH}").sketch


@pytest.mark.parametrize("seed", range(5))
def test_an_id_or_a_time_is_masked_whatever_its_digits(seed):
    chance = random.Random(seed)
    forms = [
        lambda: "-".join(
            "".join(chance.choices(chance.choice(["abcdef", "0123456789"]) if size != 12 else "0123", k=size))
            for size in (8, 4, 4, 4, 12)
        ),
        lambda: uuid.UUID(int=chance.getrandbits(128)),
        lambda: chance.randrange(1_500_000_000, 2_000_000_000),
        lambda: f"{chance.randrange(24)}:{chance.randrange(60):02}:{chance.randrange(60):02}",
        lambda: f"{chance.randrange(10**4)}{chance.choice(['ms', ' MS', ' s', 'µs', ' Seconds'])}",
        lambda: f"deadbeef{chance.randrange(10)}",
    ]

    assert {Content.of(f"got {form()} back").shape for form in forms for _ in range(50)} == {
        Content.of("got 0 back").digest
    }
