"""A form's edit changes one rule, and leaves every other character of the policy alone."""

import random

import jsonschema
import pytest
import yaml
from msgspec.structs import replace

from breaker.engine.errors import Invalid
from breaker.engine.parsing import parse_policy
from breaker.engine.policy.file import editing
from breaker.engine.policy.file.parser import SETTING_READERS, starter_text
from breaker.engine.policy.file.schema import json_schema
from breaker.engine.policy.recipes import RECIPES
from breaker.engine.policy.upgrading import older_starter_text

BLOCKS = """\
# top
rules:   # the rules
- name: one   # first
  signal: spend
  # why five
  limit: "5"
  match:
    action:
      - a
      - b
    labels: {team: red}

# between
-   {name: two, signal: actions,   # wrapped
     limit: 9}   # after two
mode: enforce  # last
"""
LAYOUTS = [
    starter_text(),
    BLOCKS,
    "{rules: [{name: one, signal: spend, limit: 1}, {name: two, signal: actions, limit: 2}]}",
]
AWKWARD = ["*", "a: b", "x, y", "é #1", "null", "true", "{a}", 'say "no"', "- x", "1e3"]


def rules(text):
    return {rule.name: replace(rule, line=0) for rule in parse_policy(text).rules}


def test_a_new_limit_changes_nothing_else():
    assert editing.change_rule(BLOCKS, "two", {("limit",): "12"}) == BLOCKS.replace("limit: 9", "limit: 12")


def test_an_added_rule_takes_the_indentation_of_the_list():
    edited = editing.add_rule(BLOCKS, {"name": "three", "signal": "errors", "limit": "1"})

    assert edited == BLOCKS.replace("mode:", "- {name: three, signal: errors, limit: 1}\nmode:")


@pytest.mark.parametrize("layout", LAYOUTS, ids=["starter", "blocks", "one line"])
def test_any_series_of_edits_means_what_was_asked(layout):
    dice = random.Random(1)
    for _ in range(4):
        text = layout
        for step in range(10):
            before = rules(text)
            name, pattern = dice.choice([*before, None]), dice.choice(AWKWARD)
            if name is None:
                name = f"new-{step}"
                new = {"name": name, "signal": "actions", "limit": "3", "unless": {"agent": pattern}}
                text = editing.add_rule(text, new)
            elif dice.random() < 0.25:
                text = editing.remove_rule(text, name)
                assert rules(text) == {key: rule for key, rule in before.items() if key != name}
                continue
            else:
                text = editing.change_rule(text, name, {("unless", "agent"): pattern, ("approvals",): None})
            after = rules(text)
            assert after.pop(name).unless.patterns["agent"] == (pattern,)
            assert after == {key: rule for key, rule in before.items() if key != name}
        outside_rules = [line for line in layout.splitlines() if line.startswith("#")]
        assert [line for line in text.splitlines() if line.startswith("#")] == outside_rules


def test_removing_the_last_rule_leaves_a_policy_that_takes_a_new_one():
    empty = editing.remove_rule(editing.remove_rule(BLOCKS, "one"), "two")

    assert rules(empty) == {}
    assert list(rules(editing.add_rule(empty, {"name": "a", "signal": "errors", "limit": "1"}))) == ["a"]


def test_a_rule_that_others_inherit_from_is_left_to_the_yaml():
    text = "rules:\n  - &base {name: one, signal: spend, limit: 5}\n  - {<<: *base, name: two}\n"

    with pytest.raises(Invalid, match="anchor"):
        editing.change_rule(text, "one", {("limit",): "6"})
    assert rules(editing.change_rule(text, "two", {("limit",): "6"}))["two"].limit == 6


@pytest.mark.parametrize(
    "text",
    [starter_text(), older_starter_text(), BLOCKS, *(f"rules: [{one.rule}]" for one in RECIPES.values())],
    ids=["starter", "older starter", "blocks", *RECIPES],
)
def test_the_json_schema_accepts_valid_policies(text):
    assert parse_policy(text).rules
    jsonschema.validate(yaml.safe_load(text), json_schema())


@pytest.mark.parametrize(
    "rule", ["signal: spent, limit: 1", "signal: spend", "signal: spend, limit: 1, windw: day"]
)
def test_the_json_schema_refuses_common_mistakes(rule):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(f"rules: [{{name: a, {rule}}}]"), json_schema())


def test_the_json_schema_has_every_setting():
    assert json_schema()["properties"].keys() == {"rules", *SETTING_READERS}
