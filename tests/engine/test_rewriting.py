from decimal import Decimal

import pytest
from msgspec.structs import replace

from breaker.engine.errors import Invalid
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


@pytest.mark.parametrize(("name", "limit"), [("a", 5), ("c", 5), ("b", 7), ("nobody", 5)])
def test_a_limit_that_is_shared_or_impossible_is_left_to_the_editor(name, limit):
    with pytest.raises(Invalid):
        with_limit(TEXT, name, Decimal(limit))
