import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from breaker.engine.parsing import PolicyError, export_action, parse_ask, parse_policy, parse_report
from breaker.engine.parsing.arguments import MAX_ARGUMENT_BYTES, pack_arguments
from breaker.engine.state.arguments import unpack_arguments
from tests.engine.memory import MemoryFleet

TOOLS = (
    "{refund: {amounts: {refund: amount}, labels: {customer: order.customer}},"
    ' "http_*": {target: url}, bash: {ignore: [description, options.why]}}'
)
REFUNDS = "name: refunds, signal: amounts.refund, per: labels.customer, limit: 500, effect: cap"
ACME = {"customer": "acme"}
DIGEST = {"$digest": "ab" * 32}


def fleet_with(*rules, **top):
    return MemoryFleet(*(rules or [REFUNDS]), tools=TOOLS, **top)


def action_of(fleet, action, **fields):
    return fleet.rows.actions[fleet.ask(action=action, **fields).id]


@pytest.mark.parametrize("spell", [lambda args: args, json.dumps], ids=["json", "json in a string"])
def test_arguments_win_over_what_the_agent_sends(spell):
    fleet = fleet_with(REFUNDS)
    args = spell({"amount": "400.50", "order": ACME})
    permit = fleet.ask(action="refund", args=args, amounts={"refund": 1}, labels={"customer": "other"})
    fleet.settle(permit, amounts={"refund": 2})

    assert fleet.used("refunds", "labels.customer:acme") == Decimal("400.5")
    assert fleet.verdict(action="refund", args=spell({"amount": 100, "order": ACME})) == "capped"


def test_an_action_that_never_asked_is_read_too_and_never_refused():
    fleet = fleet_with(REFUNDS)
    for amount, outcome in ((30, "ok"), ("lots", "ok"), (400, "cancelled")):
        assert fleet.report(action="refund", args={"amount": amount, "order": ACME}, outcome=outcome).recorded
    assert fleet.used("refunds", "labels.customer:acme") == 30


@pytest.mark.parametrize("amount", ["lots", -5, True, [1], 1e13, float("nan"), float("inf"), DIGEST])
def test_an_amount_that_is_no_quantity_is_refused_where_a_rule_counts_it(amount):
    args = {"amount": amount, "order": ACME}
    refusal = fleet_with(REFUNDS).ask(action="refund", args=args, amounts={"refund": 1})

    assert (refusal.status, refusal.reason, refusal.rule) == (403, "capped", "refunds")
    assert 'the argument "amount"' in refusal.detail
    assert fleet_with(REFUNDS + ", match: {agent: other}").verdict(action="refund", args=args) == "allowed"


@pytest.mark.parametrize("args", [DIGEST, '{"amount": 9000, "order": {"cust'])
@pytest.mark.parametrize("match", ["{action: refund}", "{labels.customer: acme}"])
def test_arguments_that_cannot_be_read_do_not_escape_a_rule_by_hiding_its_label(args, match):
    assert fleet_with(f"{REFUNDS}, match: {match}").ask(action="refund", args=args).status == 403


def test_an_observing_policy_logs_an_unreadable_amount_once():
    fleet = fleet_with(REFUNDS, mode="observe")
    assert [fleet.verdict(action="refund", args=DIGEST) for _ in range(2)] == ["allowed"] * 2
    assert len(fleet.logged("would_trip")) == 1


@pytest.mark.parametrize("args", [None, {}, {"amount": None}, "text"])
def test_a_missing_path_is_refused_only_where_it_is_required(args):
    rule = "name: big, signal: amounts.refund, limit: 500, effect: cap"
    assert fleet_with(rule).verdict(action="refund", args=args) == "allowed"
    refusal = fleet_with(rule + ", required: true").ask(action="refund", args=args, amounts={"refund": 1})
    assert 'requires the argument "amount"' in refusal.detail


@pytest.mark.parametrize(
    ("url", "target"),
    [
        ("https://Example.com.:8443/a?b=1", "example.com"),
        ("https://example.com@example.org/example.com", "example.org"),
        ("example.org/a.example.com", "example.org"),
        ("http://[2001:db8::1]/", "2001:db8::1"),
        ("https://example.org\\@a.example.com", "(invalid URL)"),
        ("https://[example.com", "(invalid URL)"),
        ("file:///srv/notes", "file:///srv/notes"),
    ],
)
def test_the_target_of_a_url_is_its_host(url, target):
    assert action_of(fleet_with(), "http_get", args={"url": url}, target="mine").target == target


@pytest.mark.parametrize("customer", ["x" * 5000, "a\nb\0", "\ud800", 17, True, ["a", "b"]])
def test_any_value_makes_a_label_that_can_be_exported_and_replayed(customer):
    action = action_of(fleet_with(), "refund", args={"order": {"customer": customer}})
    assert parse_report(export_action(action), exported=True).call.labels == action.labels != {}


def test_a_tokens_label_wins_over_the_arguments():
    fleet = fleet_with()
    fields = {"agent": "bot", "action": "refund", "labels": {"customer": "own"}, "args": {"order": ACME}}
    permit = fleet.send(replace(parse_ask(json.dumps(fields).encode()), pinned_labels=("customer",)))
    assert fleet.rows.actions[permit.id].labels == {"customer": "own"}


@pytest.mark.parametrize("command", ["make", "x" * 200_000])
def test_a_remark_does_not_make_a_different_call(command):
    fleet = fleet_with("name: same, signal: retry_streak, limit: 2")
    for remark in "abc":
        args = {"command": command, "description": remark, "options": {"why": remark}}
        fleet.act(action="bash", args=args, error="failed")

    assert fleet.verdict(action="bash", args={"command": command + "!", "options": {}}) == "allowed"
    assert fleet.verdict(action="bash", args={"command": command, "options": {}}) == "open"


def test_every_entry_that_matches_applies():
    tools = '{pay: {amounts: {money: items.1.Price}}, "*": {amounts: {money: sum}, target: to}}'
    args = {"items": [{}, {"Price": 7}], "sum": 1, "to": "bank"}
    action = action_of(MemoryFleet(REFUNDS, tools=tools), "Pay", args=args)
    assert (action.amounts, action.target) == ({"money": 7}, "bank")


def test_facts_are_read_beside_an_argument_that_is_too_large_to_keep():
    args = {"amount": 9, "order": {**ACME, "scan": "é" * 300_000}, "rows": list(range(50_000))}
    action = action_of(fleet_with(), "refund", args=args)
    assert (action.amounts, action.labels) == ({"refund": 9}, ACME)


TEXTS = st.builds(str.__mul__, st.text(max_size=3), st.sampled_from([1, 100, 9_000, 70_000]))
VALUES = st.recursive(
    st.none() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(TEXTS, inner, max_size=5),
    max_leaves=12,
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(VALUES)
def test_packed_arguments_are_bounded_and_differ_when_the_arguments_do(value):
    packed = pack_arguments([value, 1])
    assert len(packed.encode()) <= MAX_ARGUMENT_BYTES
    assert packed != pack_arguments([value, 2])
    assert unpack_arguments(packed) == [value, 1] or "$digest" in packed


@pytest.mark.parametrize(
    ("tools", "says"),
    [
        ("{refund: {amount: {a: b}}}", 'Did you mean "amounts"?'),
        ('{refund: {target: "items[0]"}}', "such as order.total or items.0.price"),
        ("{refund: {target: a..b}}", "must be a path"),
        ("{refund: }", "is empty"),
        ("{refund: {amounts: amount}}", '"key: value" entries'),
    ],
)
def test_a_mistake_in_tools_is_named(tools, says):
    with pytest.raises(PolicyError) as caught:
        parse_policy(f"rules: []\ntools: {tools}")
    assert caught.value.problems[0].line == 2
    assert says in caught.value.detail
