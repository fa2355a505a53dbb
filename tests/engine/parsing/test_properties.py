"""Whatever comes in, a parser gives a value that the engine can use, or an error that can be sent."""

import json
import re
from contextlib import suppress

import msgspec
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from breaker.engine import clock
from breaker.engine.decide import decide
from breaker.engine.errors import BreakerError, Invalid
from breaker.engine.parsing import (
    PolicyError,
    decode_json,
    describe_rule,
    export_action,
    parse_ask,
    parse_policy,
    parse_quantity,
    parse_report,
    parse_reports,
    parse_status,
    starter_text,
)
from breaker.engine.parsing.requests import REPORT_FIELDS
from breaker.engine.signals import SIGNALS
from breaker.engine.state.rows import Rows

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)

NOW = 1_772_357_400 * clock.SECOND
STARTER = parse_policy(starter_text())
WORK = {"agent": "bot", "action": "work"}

texts = st.text(st.characters(exclude_categories=()), max_size=8)
tricky = st.sampled_from(["", "model", "error", "1e9", "50%", "$1,000", "2026-03-01", '\\"[{', 10**12, 1])
scalars = st.none() | st.booleans() | st.integers() | st.floats() | texts | tricky
keys = st.sampled_from(["model", "input", "cached", "input_tokens", "prompt_tokens", "$digest"]) | texts
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=6)
requests = st.dictionaries(st.sampled_from(sorted(REPORT_FIELDS)), values, max_size=3).map(WORK.__or__)


def spliced(text, pieces):
    def splice(edits):
        edited = text
        for position, cut, piece in edits:
            edited = edited[:position] + piece + edited[position + cut :]
        return edited

    return st.lists(st.tuples(st.integers(0, len(text)), st.integers(0, 8), pieces), max_size=3).map(splice)


def parsed_or_none(parse, data):
    try:
        return parse(data)
    except BreakerError as error:
        body = error.body()
    assert len(msgspec.json.encode(body)) < 20_000
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", body["detail"])
    return None


def check_body(body):
    for parse in (parse_ask, parse_reports):
        if command := parsed_or_none(parse, body):
            for action in decide(STARTER, Rows(), command, NOW).writes.actions.values():
                line = msgspec.json.encode(export_action(action))
                assert parse_report(decode_json(line), exported=True).call.subjects() == action.subjects()


def check_policy(text):
    if policy := parsed_or_none(parse_policy, text):
        msgspec.json.encode([describe_rule(rule) for rule in policy.rules])
        work = WORK | {"run": "r", "target": "t", "cost": 1, "context": 1, "labels": {"team": "a"}}
        decide(policy, Rows(), parse_ask(json.dumps(work).encode()), NOW)
        decide(policy, Rows(), parse_reports(json.dumps(work | {"error": "x"}).encode()), NOW)


@quick
@given(requests)
def test_any_fields(request):
    check_body(json.dumps(request).encode())


@quick
@given(spliced(json.dumps([WORK | {"cost": 0.5, "args": {"a": ["b"]}}]).encode(), st.binary(max_size=4)))
def test_any_damaged_body(body):
    check_body(body)


@quick
@given(spliced(b"agent=a&labels.k=v&wait=25&strict=1", st.binary(max_size=4)))
def test_any_damaged_query(query):
    if status := parsed_or_none(parse_status, query):
        assert 0 <= status.wait_seconds <= 60
        msgspec.json.encode(status)


@quick
@given(st.lists(st.text('[]{}"\\,', max_size=6), min_size=62, max_size=67))
def test_depth_is_measured_whatever_the_strings_hold(strings):
    value = 0
    for level, text in enumerate(strings):
        value = [text, value] if level % 2 else {text: value}
    body = json.dumps(value).encode()
    if len(strings) <= 64:
        assert decode_json(body) == value
    else:
        with pytest.raises(Invalid, match="nested"):
            decode_json(body)


@quick
@given(st.decimals(0, 10**12, places=9))
def test_a_quantity_is_exact_in_every_spelling(number):
    spellings = [decode_json(f"{number:f}".encode()), f"{number:f}", f"${number:,f}", f"{number:e}"]
    assert {parse_quantity(spelling, "cost") for spelling in spellings} == {number}


@quick
@given(spliced(starter_text(), st.sampled_from([*"{}[]:,-*&!|>'\"#\t\n %$0", "<<", ": ", "\n---\n"]) | texts))
def test_any_damaged_policy(text):
    check_policy(text)
    with suppress(UnicodeEncodeError):
        check_policy(text.encode("utf-16"))


rules = st.fixed_dictionaries(
    {
        "name": st.just("r"),
        "signal": st.sampled_from(sorted(SIGNALS)),
        "limit": st.sampled_from([0, 1, 0.5, "50%", "1h", "3x", 10**12]),
    },
    optional={
        "per": st.sampled_from(["run", "fleet", "action", "target", "labels.team"]),
        "window": st.sampled_from(["1s", "366d", "day", "month", "action"]),
        "effect": st.sampled_from(["cap", "warn"]),
        "match": st.fixed_dictionaries({"action": st.text("*?[]!-\\wz", min_size=1, max_size=6)}),
    },
)


@quick
@given(rules)
def test_any_rule_that_is_accepted_can_be_judged_and_means_the_same_in_any_style(rule):
    def meaning(text):
        try:
            return msgspec.structs.replace(parse_policy(text).rules[0], line=0)
        except PolicyError as error:
            return sorted(problem.message for problem in error.problems)

    policy = {"rules": [rule]}
    check_policy(json.dumps(policy))
    assert meaning(json.dumps(policy)) == meaning(yaml.safe_dump(policy))
