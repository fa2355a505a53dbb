import json
from decimal import Decimal

import pytest

from breaker.engine.errors import Invalid, TooLarge
from breaker.engine.parsing import MAX_BODY_BYTES, bodies, decode_json, parse_ask, parse_reports

ASK = '{"agent": "café", "action": "work", "cost": 0.25}'


def with_args(args: bytes) -> bytes:
    return b'{"agent": "bot", "action": "work", "args": ' + args + b"}"


def nested(levels):
    return with_args(b"[" * (levels - 1) + b"]" * (levels - 1))


@pytest.fixture
def no_parsing(monkeypatch):
    monkeypatch.setattr(bodies, "_decoded", lambda _: pytest.fail("parsed in full"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_any_unicode_encoding(encoding):
    assert parse_ask(f"\r\n {ASK}\r\n".encode(encoding)) == parse_ask(ASK.encode())
    assert len(parse_reports(f" [{ASK}, {ASK}]".encode(encoding)).items) == 2


def test_fractions_are_exact():
    assert decode_json(b"[0.1, 123456789012.123456789]") == [
        Decimal("0.1"),
        Decimal("123456789012.123456789"),
    ]


@pytest.mark.parametrize(
    "args",
    [rb'"a\u0000\ud83d"', b"[NaN, -Infinity]", b'"caf\xe9"', b'"two\nlines"', b"9" * 5000, b"1e" + b"9" * 30],
    ids=["surrogate", "nan", "latin-1", "raw newline", "digits", "exponent"],
)
def test_args_take_any_content(args):
    assert parse_ask(with_args(args)).call.args.preview.isprintable()


@pytest.mark.parametrize("number", [b"9" * 10**6, b"1e" + b"9" * 10**6, b'"' + b"9" * 10**6 + b'"'], ids=len)
def test_an_endless_number_is_refused_by_name(number):
    with pytest.raises(Invalid) as caught:
        parse_ask(b'{"agent": "a", "action": "b", "cost": ' + number + b"}")
    assert caught.value.field == "cost"


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (b"", "empty"),
        (b"agent=bot&action=work", "not valid JSON: Expecting value at character 1"),
        (b'{"agent": "bot', "not valid JSON: Unterminated string at character 11"),
        (b"{}\n{}", "not valid JSON: Extra data at character 4"),
        (b"[]", "must be a JSON object"),
    ],
)
def test_what_is_not_an_ask_at_all(body, said):
    with pytest.raises(Invalid, match=said):
        parse_ask(body)


def test_a_body_may_fill_its_limit_and_no_more():
    body = ASK.encode().ljust(MAX_BODY_BYTES)
    assert parse_ask(body).call.action == "work"
    with pytest.raises(TooLarge):
        parse_ask(body + b" ")


def test_the_deepest_report_also_fits_in_a_list():
    assert parse_reports(nested(64)) == parse_reports(b"[" + nested(64) + b"]")


@pytest.mark.parametrize(
    "body", [nested(65), b"[" + nested(65) + b"]", b"[" * 10**6, b'{"a":' * 10**5], ids=len
)
def test_deeper_nesting_is_refused_before_parsing(body, no_parsing):
    with pytest.raises(Invalid, match="64 levels"):
        parse_reports(body)


def test_brackets_and_commas_in_strings_are_not_structure():
    text = '\\"[{,' * 3000 + "\\"
    assert len(parse_reports(json.dumps([{"id": "p", "result": [text, "", text]}]).encode()).items) == 1


def test_a_list_may_hold_a_thousand_reports():
    assert len(parse_reports(json.dumps([{"id": "p", "result": [1, 2]}] * 1000).encode()).items) == 1000
    with pytest.raises(TooLarge):
        parse_reports(json.dumps([0] * 1001).encode())


def test_a_longer_list_is_refused_before_parsing(no_parsing):
    with pytest.raises(TooLarge, match="1,000 reports"):
        parse_reports(json.dumps([{"id": "p"}] * 1001).encode())
