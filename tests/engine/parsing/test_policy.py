from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace

from breaker.engine.clock import DAY, HOUR, MINUTE, SECOND
from breaker.engine.parsing import describe_rule, parse_policy, starter_text
from breaker.engine.pricing.prices import Price
from breaker.engine.rules.filters import Filter
from breaker.engine.rules.rule import Rule
from breaker.engine.state.windows import FOREVER, ONE_ACTION, Day, Month, Sliding

BERLIN = ZoneInfo("Europe/Berlin")

POLICY = """\
mode: observe  # für später
timezone: Europe/Berlin
default_cost: 0.01
prices:
  "qwen-*": {input: 0.4, cached: 0.1, output: 1.2}
grades:
  G3: [wire_transfer, "db_drop*"]
rules:
  - {name: daily, signal: spend, per: labels.customer, limit: 1000, window: day, required: true}
  - name: night
    signal: actions
    match: {grade: G3, hours: "22:00-06:00", days: [sat, sun]}
    unless:
      target: ["*.example.com"]
    limit: 0
    effect: cap
    approvals: 2
"""


def rule(text):
    return replace(parse_policy(f"rules: [{{name: r, {text}}}]").rules[0], line=0)


def match(text):
    return rule(f"signal: actions, limit: 1, match: {{{text}}}").match


def test_a_whole_policy():
    policy = parse_policy(POLICY)

    assert (policy.mode, policy.timezone, policy.default_cost) == ("observe", BERLIN, Decimal("0.01"))
    assert policy.prices == {
        "qwen-*": Price(input=Decimal("0.4"), cached=Decimal("0.1"), output=Decimal("1.2"))
    }
    assert policy.grades == {"G3": ("wire_transfer", "db_drop*")}
    assert policy.rules == (
        Rule(
            name="daily",
            signal="spend",
            per="labels.customer",
            limit=1000,
            window=Day(BERLIN),
            required=True,
            line=9,
        ),
        Rule(
            name="night",
            signal="actions",
            match=Filter(patterns={"grade": ("G3",)}, hours=((22 * 60, 6 * 60),), days=frozenset({5, 6})),
            unless=Filter(patterns={"target": ("*.example.com",)}),
            limit=0,
            effect="cap",
            approvals=2,
            line=10,
        ),
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_however_an_editor_saved_it(encoding, line_end):
    assert parse_policy(POLICY.replace("\n", line_end).encode(encoding)) == parse_policy(POLICY)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("mode: observe", "\ufeffMode: OBSERVE"),
        ("Europe/Berlin", "europe/berlin"),
        ("default_cost: 0.01", "Default-Cost: $0.01"),
        ("limit: 1000", "limit: $1,000.00"),
        ("labels.customer", "Labels.Customer"),
        ("window: day", "WINDOW: Daily"),
        ("observe", "ｏｂｓｅｒｖｅ"),
        ("true", "Yes"),
        ("G3", "g3"),
        ('"22:00-06:00"', "22:00-06:00"),
        ("[sat, sun]", "weekend"),
        ('["*.example.com"]', "'*.example.com'"),
        ('["*.example.com"]', "\u201c*.example.com\u201d"),
        ('[wire_transfer, "db_drop*"]', "wire_transfer, db_drop*"),
        ("    ", "\xa0\xa0\xa0\xa0"),
        ("approvals: 2\n", "approvals: 2\n---\n"),
    ],
)
def test_however_a_person_typed_it(clean, typed):
    assert clean in POLICY
    assert parse_policy(POLICY.replace(clean, typed)) == parse_policy(POLICY)


@pytest.mark.parametrize(
    ("signal", "limits", "value"),
    [
        ("spend", ["5", "$5", "$ 5", "5.00", "5 USD", "5$", '"5"'], 5),
        ("tokens", ["1,500,000", "1_500_000", "1.5M", "1500k", "1.5 million", "1.5e6"], 1_500_000),
        ("amounts.refund", ["€2.5", "2.50"], 2.5),
        ("error_rate", ["50%", "50 %", "0.5", ".5", "50 percent"], 0.5),
        ("context", ["100%"], 1),
        ("duration", ["5400", "90m", "1.5 Hours", "1h30m", "1 hour and 30 minutes"], 5400),
        ("surge", ["3", "3x", "3 times", "3×"], 3),
        ("actions", ["0"], 0),
    ],
)
def test_a_limit_is_read_in_its_signals_unit(signal, limits, value):
    window = ", window: 1h" if signal == "surge" else ""
    assert {rule(f"signal: {signal}, limit: {limit}{window}").limit for limit in limits} == {value}


@pytest.mark.parametrize(
    ("texts", "window"),
    [
        (["30s", "30 sec", "0.5m"], Sliding(30 * SECOND)),
        (["5m", "5M", "5 minutes"], Sliding(5 * MINUTE)),
        (["1h", "1 hour", "hour"], Sliding(HOUR)),
        (["24h", "1d", "1 day"], Sliding(DAY)),
        (["7d", "1 week"], Sliding(7 * DAY)),
        (["day", "daily"], Day(ZoneInfo("UTC"))),
        (["Month", "monthly"], Month(ZoneInfo("UTC"))),
        (["action"], ONE_ACTION),
        (["forever"], FOREVER),
    ],
)
def test_windows(texts, window):
    assert {rule(f"signal: spend, limit: 1, window: {text}").window for text in texts} == {window}


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("9-17", [(540, 1020)]),
        ("9am to 5:30 PM", [(540, 1050)]),
        ("12am – 12pm", [(0, 720)]),
        ("22:00-24:00", [(1320, 1440)]),
        ("22:00-00:00", [(1320, 1440)]),
        ("00:00-24:00", [(0, 1440)]),
        ('"8-12, 13-17"', [(480, 720), (780, 1020)]),
    ],
)
def test_hours(text, hours):
    assert list(match(f"hours: {text}").hours) == hours


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("mon-fri", {0, 1, 2, 3, 4}),
        ("Weekdays", {0, 1, 2, 3, 4}),
        ("Friday to Monday", {4, 5, 6, 0}),
        ("[tues, thurs-fri]", {1, 3, 4}),
        ('"mon, wed"', {0, 2}),
    ],
)
def test_days(text, days):
    assert match(f"days: {text}").days == days


def test_values_that_yaml_would_convert_stay_text():
    patterns = match("labels.country: no, labels: {Zip-Code: 01234, v: 1.10}").patterns
    assert patterns == {"labels.country": ("no",), "labels.zip-code": ("01234",), "labels.v": ("1.10",)}


def test_the_options_of_a_signal():
    rate = rule("signal: Error Rate, limit: 5%, min_actions: 4, outcomes: [Error, empty]")
    assert (rate.signal, rate.min_actions, rate.outcomes) == ("error_rate", 4, {"error", "empty"})
    assert rule("signal: surge, of: spend, limit: 3, window: 1h").of == "spend"
    assert rule("signal: Amounts.Rows-Deleted, limit: 3").signal == "amounts.rows-deleted"


def test_rules_can_share_parts_through_anchors():
    first, second = parse_policy("""
        rules:
          - &base {name: a, signal: spend, limit: 5, match: {action: [x, y]}}
          - {<<: *base, name: b, limit: 9}
    """).rules
    assert (second.name, second.limit, second.match) == ("b", 9, first.match)


def test_a_policy_pasted_with_its_markdown_fence():
    assert parse_policy(f"```yaml\n{POLICY}```\n") == parse_policy(f"\n{POLICY}")


def test_no_rules_on_purpose():
    assert parse_policy("grades:\nprices:\nrules: []").rules == ()


def test_the_starter_covers_all_five_families():
    families = {signal.family for signal in parse_policy(starter_text()).signals}
    assert families == {"errors", "spend", "volume", "loops", "anomalies"}


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        (
            "signal: actions, per: run, limit: 30, match: {kind: handoff}",
            "Stop a run when it has more than 30 hand-offs.",
        ),
        ("signal: spend, limit: 5, window: 5m", "Stop an agent when it spends more than $5 in 5 minutes."),
        (
            "signal: errors, per: labels.team, limit: 1, effect: warn, outcomes: empty",
            "Warn when any one team has more than 1 failed action, counting empty as failed.",
        ),
        (
            "signal: error_rate, per: target, limit: 50%, unless: {action: a}",
            (
                "Stop a target when more than 50% of its actions fail, once there are 10 actions, "
                "unless the action is a."
            ),
        ),
        (
            "signal: tokens, per: run, limit: 9000, window: action, effect: cap, required: true",
            "Refuse any action with more than 9,000 tokens; every such ask must state tokens.",
        ),
        (
            "signal: actions, per: fleet, limit: 0, match: {hours: 22-6, days: mon-fri}",
            "Stop the fleet at any action, where the time is 22:00 to 06:00 and it is a weekday.",
        ),
        (
            "signal: actions, limit: 9, match: {grade: [G2, G3]}, approvals: 2",
            (
                "Stop an agent when it has more than 9 actions, where the grade is G2 or G3; "
                "resuming takes 2 people."
            ),
        ),
    ],
)
def test_a_rule_in_one_sentence(text, sentence):
    assert describe_rule(rule(text)) == sentence
