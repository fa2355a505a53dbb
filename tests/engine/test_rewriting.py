from decimal import Decimal

import pytest
from msgspec.structs import replace

from breaker.engine.errors import Invalid, NotFound
from breaker.engine.parsing import parse_policy, starter_text
from breaker.engine.policy.file.rewriting import with_limit, with_rules

TEXT = """\
# Café 漢字 🙂
timezone: Europe/Berlin
rules:
  - &base {name: a, signal: actions, limit: 1,000, match: {hours: "22:00-06:00", action: ["x, y", "*z"]}}
  - name: b
    signal: error_rate
    match:
      kind: tool, model
    Limit: 50%  # half
  - {<<: *base, name: c, per: run}
  - {name: d, signal: duration, per: run, limit: 2 hours}
"""


@pytest.mark.parametrize("text", [TEXT, starter_text()], ids=["awkward", "starter"])
def test_a_rule_taken_alone_is_the_same_rule(text):
    whole = parse_policy(text)
    for index, rule in enumerate(whole.rules):
        part = parse_policy(with_rules(text, [index]))
        assert [replace(one, line=rule.line) for one in part.rules] == [rule]
        assert (part.timezone, part.default_cost) == (whole.timezone, whole.default_cost)


def test_a_new_limit_changes_nothing_else():
    assert with_limit(TEXT, "b", Decimal("0.25")) == TEXT.replace("50%", "25%")
    assert with_limit(TEXT, "d", Decimal(90)) == TEXT.replace("2 hours", "90s")


def test_an_inherited_limit_is_overridden_in_that_rule_alone():
    limits = [rule.limit for rule in parse_policy(with_limit(TEXT, "c", Decimal(5))).rules]
    assert (limits[0], limits[2]) == (1000, 5)


@pytest.mark.parametrize(
    ("name", "limit", "error"), [("a", 5, Invalid), ("b", 7, Invalid), ("nobody", 5, NotFound)]
)
def test_a_limit_that_is_shared_or_impossible_is_left_to_the_editor(name, limit, error):
    with pytest.raises(error):
        with_limit(TEXT, name, Decimal(limit))
