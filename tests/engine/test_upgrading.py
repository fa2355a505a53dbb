"""A policy on the starter of release 1.0 can be moved to today's."""

import pytest
import yaml
from msgspec.structs import replace

from breaker.engine.parsing import parse_policy, starter_text
from breaker.engine.policy.upgrading import is_older_starter, older_starter_text, with_new_starter
from tests.support import policy

OLDER = older_starter_text()


def rules(text):
    return {rule.name: replace(rule, line=0) for rule in parse_policy(text).rules}


def test_the_untouched_older_starter_becomes_todays():
    assert is_older_starter(parse_policy(OLDER))
    assert with_new_starter(OLDER) == starter_text()


@pytest.mark.parametrize(
    "text",
    [
        f"# Ours, für die Nacht\n{OLDER}",
        yaml.dump(yaml.safe_load(OLDER), default_flow_style=False),
        yaml.dump(yaml.safe_load(OLDER), default_flow_style=True),
    ],
    ids=["with a comment", "as blocks", "in braces"],
)
def test_however_it_is_laid_out_it_gets_todays_rules(text):
    assert rules(with_new_starter(text)) == rules(starter_text())


def test_the_owners_changes_are_kept():
    own = "  # Ask Ana first.\n  - {name: provider-down, signal: errors, per: target, limit: 9}\n"
    text = OLDER.replace("mode: enforce", "mode: observe").replace(
        "limit: 10, window: 5m", "limit: 90, window: 5m"
    )
    text = text.replace("  - {name: flood, signal: actions, limit: 1000, window: 5m}\n", own)

    moved = with_new_starter(text)

    assert own in moved
    assert parse_policy(moved).mode == "observe"
    assert [rules(moved)[name].limit for name in ("burn-rate", "provider-down", "steps")] == [90, 9, 10_000]
    assert {"runaway-spend", "flood", "runaway-flood", "same-retry"}.isdisjoint(rules(moved))
    assert not is_older_starter(parse_policy(text))
    assert with_new_starter(moved) is None


@pytest.mark.parametrize(
    "text",
    [
        starter_text(),
        policy("name: steps, signal: actions, per: run, limit: 500"),
        OLDER.replace("- {name: steps,", "- &steps {name: steps,") + "  - {<<: *steps, name: more}\n",
    ],
    ids=["today's starter", "written by hand", "shared by an anchor"],
)
def test_other_policies_are_left_alone(text):
    assert with_new_starter(text) is None
