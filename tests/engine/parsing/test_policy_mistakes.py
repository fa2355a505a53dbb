import json

import pytest
import yaml

from breaker.engine.parsing import MAX_POLICY_BYTES, PolicyError, parse_policy
from breaker.engine.policy.file import syntax_errors

FINE = "  - {name: fine, signal: actions, limit: 1}\n"


@pytest.fixture(params=[syntax_errors.LOADER, yaml.BaseLoader], ids=["libyaml", "python"])
def either_loader(request, monkeypatch):
    monkeypatch.setattr(syntax_errors, "LOADER", request.param)


def refusal(text):
    with pytest.raises(PolicyError) as caught:
        parse_policy(text, "p.yaml")
    return caught.value


def test_a_mistake_names_its_file_line_rule_and_cure():
    error = refusal(f"rules:\n{FINE}  - name: burn-rate\n    signal: spent\n    limit: 5\n")
    assert error.detail == 'p.yaml:4: rule "burn-rate": unknown signal "spent". Did you mean "spend"?'
    assert (error.status, error.field) == (400, "policy")


def test_all_mistakes_come_at_once_in_order():
    error = refusal(
        "rules:\n  - {name: a, signal: x, limit: 1}\n  - {name: b, signal: spend, limit: x}\nmode: x"
    )
    assert [problem.line for problem in error.problems] == [2, 3, 4]
    assert json.loads(json.dumps(error.body()))["problems"][0] == error.problems[0]._asdict()


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("signal: spend", '"limit" is missing'),
        ("limit: 1", '"signal" is missing'),
        ("signal: spend, limt: 1", 'Did you mean "limit"?'),
        ("signal: spend, limit:1", "space after the colon"),
        ("signal: spend, limit: 1, Limit: 2", "repeated"),
        ("signal: spend, limit: ", "limit has no value"),
        ("signal: spend, limit: null", "limit has no value"),
        ("signal: spend, limit: [1]", "takes one value"),
        ("signal: spend, limit: -1", "negative"),
        ("signal: spend, limit: .inf", "a sum in USD"),
        ("signal: spend, limit: 1,5", 'not "1,5"'),
        ("signal: spend, limit: €5", "a sum in USD"),
        ("signal: spend, limit: 50%", "a sum in USD"),
        ("signal: spend, limit: 1e13", "at most"),
        ("signal: actions, limit: 2.5", "whole number"),
        ("signal: actions, limit: 1.000", "whole number"),
        ("signal: actions, limit: $5", "whole number"),
        ("signal: actions, limit: 5m", "whole number"),
        ("signal: error_rate, limit: 50", 'Write "50%"'),
        ("signal: error_rate, limit: 1", 'Write "1%"'),
        ("signal: error_rate, limit: 150%", "0% to 100%"),
        ("signal: cost, limit: 1", 'Did you mean "spend"?'),
        ("signal: amounts., limit: 1", "NAME"),
        ("signal: spend, limit: 1, window: 300", "length of time"),
        ("signal: spend, limit: 1, window: 1 month", "length of time"),
        ("signal: spend, limit: 1, window: 0s", "from 1 second"),
        ("signal: spend, limit: 1, window: 400d", "366 days"),
        ("signal: errors, limit: 1, window: action", "cannot have this window"),
        ("signal: duration, limit: 1h, window: 1h", "cannot have this window"),
        ("signal: surge, limit: 3x", "needs a window"),
        ("signal: spend, limit: 1, min_actions: 5", "only for error_rate"),
        ("signal: actions, limit: 1, required: true", "only for spend"),
        ("signal: spend, limit: 1, required: maybe", "true or false"),
        ("signal: errors, limit: 1, outcomes: [eror]", 'Did you mean "error"?'),
        ("signal: spend, limit: 1, per: customer", "labels.KEY"),
        ("signal: spend, limit: 1, per: day", "window: day"),
        ('signal: spend, limit: 1, per: "1\\nh"', "window: 1\\nh"),
        ("signal: spend, limit: 1, per: labels.a:b", '":"'),
        ("signal: spend, limit: 1, effect: block", "trip, cap, hold or warn"),
        ("signal: spend, limit: 1, approvals: 0", "at least 1"),
        ("signal: spend, limit: 1, match: {}", "match is empty"),
        ("signal: spend, limit: 1, unless: ", "unless is empty"),
        ("signal: spend, limit: 1, unless: {labels: {}}", "labels is empty"),
        ("signal: spend, limit: 1, match: {action: []}", "empty list"),
        ("signal: spend, limit: 1, match: {action: ''}", "no value"),
        ("signal: spend, limit: 1, match: {action: a, b}", "[brackets]"),
        ("signal: spend, limit: 1, match: {agents: a}", 'Did you mean "agent"?'),
        ("signal: spend, limit: 1, match: {labels.a: x, labels: {A: y}}", "repeated"),
        ("signal: spend, limit: 1, match: {kind: tools}", 'Did you mean "tool"?'),
        ("signal: spend, limit: 1, match: {grade: G4}", "no grade is"),
        ("signal: spend, limit: 1, match: {anomaly: odd}", "can never match"),
        ("signal: spend, limit: 1, match: {hours: 9-9}", "ends when it starts"),
        ("signal: spend, limit: 1, match: {hours: 24-0}", "ends when it starts"),
        ("signal: spend, limit: 1, match: {hours: 9-25}", "must be a range"),
        ("signal: spend, limit: 1, match: {hours: 9-5pm}", "am or pm"),
        ("signal: spend, limit: 1, match: {days: s}", "mon-fri"),
        ("signal: spend, limit: 1, match: {target: *.example.com}", "in quotes"),
        ("signal: spend, limit: 1, match: {action: *_delete}", "in quotes"),
        ("signal: spend, limit: 1, match: {agent: !admin }", '"unless"'),
    ],
)
def test_a_mistake_in_a_rule(rule, said):
    [problem] = refusal(f"rules:\n{FINE}  - {{name: r, {rule}}}\n").problems
    assert problem.line == 3
    assert said in problem.message


@pytest.mark.usefixtures("either_loader")
@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("", 1, "rules: []"),
        ("# nothing\n", 1, "rules: []"),
        ("mode: enforce\n", 1, "rules: []"),
        ("mode: enforce\nrules:\n", 2, "rules: []"),
        (FINE, 1, 'put "rules:"'),
        ("rules:\n  name: a\n", 2, "must be a list"),
        (f"rule:\n{FINE}", 1, 'Did you mean "rules"?'),
        (f"rules:\n{FINE}rules: []", 3, "also on line 1"),
        (f"rules:\n{FINE}{FINE.replace('fine', 'Fine')}", 3, "line 2 is also named"),
        ("rules:\n  - &a {name: a, signal: spend, limit: 1}\n  - *a", 2, "also named"),
        (f"rules: []\n---\nrules:\n{FINE}", 3, "one document"),
        ("rules: []\ntimezone: Berlin", 2, 'Did you mean "Europe/Berlin"?'),
        ("rules: []\ntimezone: ../../etc/passwd", 2, "unknown timezone"),
        ("rules: []\nprices:\n  m: {input: 1}", 3, 'needs "output"'),
        ("rules: []\nprices:\n  m: {input: 1, output: 1}\n  M: {input: 2, output: 2}", 4, "repeated"),
        ("rules: []\ngrades:\n  G5: [a]", 3, "a grade cannot be"),
        ("rules:\n\t- {name: a}", 2, "not tabs"),
        (f"rules:\n  - {{name: a, limit: 1\n{FINE}", 2, 'needs a "}"'),
        ('mode: "observe\nrules: []\n', 1, "never closed"),
        ("rules:\n  - name: a\n   limit: 1\n", 3, "not indented like"),
        ("rules:\n  - name: a\n      limit: 1\n", 3, "not indented like"),
        ("rules: []\nmode\nprices: {}", 2, "key: value"),
        ("rules: []\n# a\x00b", 2, "control character"),
        ("rules: []\n[a]: b", 2, "must be a word"),
        ("rules: []\nmode: !!python/object/apply:os.getcwd []", 2, '"!"'),
        ('rules: "\\U00110000"', 1, "escape"),
        ("rules: &r [*r]", 1, "no anchor"),
    ],
)
def test_a_mistake_in_the_file(text, line, said):
    [problem] = refusal(text).problems
    assert problem.line == line
    assert said in problem.message


def doubling(template):
    return "a0: &a0 {x: y}\n" + "".join(f"a{n + 1}: &a{n + 1} {template.format(n)}\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("#" * (MAX_POLICY_BYTES + 1), "larger than 256 KiB"),
        ("rules: " + "[" * 100_000, "nested more than 16"),
        ("rules:\n" + "- " * 100_000, "nested more than 16"),
        (doubling("[*a{0}, *a{0}]"), "more than 20,000 values"),
        (doubling("{{<<: [*a{0}, *a{0}]}}"), "more than 20,000 values"),
        ("rules:\n" + "".join(FINE.replace("fine", f"r{n}") for n in range(201)), "at most 200 rules"),
        (f"a: &a {'x' * 100_000}\nb: [*a, *a]", "with its aliases written out"),
        (f"rules: []\ngrades:\n  G3: {'x,' * 100_000}", "more than 20,000 values"),
    ],
    ids=["size", "flow depth", "block depth", "aliases", "merges", "rules", "long alias", "commas"],
)
def test_past_a_limit(text, said):
    assert said in refusal(text).detail


def test_a_flood_of_mistakes_is_cut_short():
    assert len(refusal("".join(f"timezone{n}: x\n" for n in range(5000))).problems) == 20
