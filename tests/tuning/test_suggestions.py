from collections import Counter
from decimal import Decimal

import pytest

from breaker.engine import clock
from breaker.engine.parsing import parse_policy
from breaker.tuning.records import Record
from breaker.tuning.spreads import Spread
from breaker.tuning.suggestions import suggest
from tests.support import policy


def suggestion(rule, p99, count=100, trips=0, false_alarms=0):
    [parsed] = parse_policy(policy(f"name: one, {rule}")).rules
    spread = Spread(count, Decimal(0), Decimal(p99), Decimal(p99))
    return suggest(parsed, spread, clock.DAY, Record(Counter(one=trips), Counter(one=false_alarms)))


@pytest.mark.parametrize(
    ("rule", "count", "p99", "suggested"),
    [
        ("signal: actions, per: run, limit: 500", 100, "83", "130"),
        ("signal: actions, per: run, limit: 500", 100, "3", "5"),
        ("signal: spend, limit: 5, window: 5m", 100, "0.0123", "0.019"),
        ("signal: actions, per: run, limit: 500", 99, "83", None),
        ("signal: actions, per: run, limit: 120", 100, "83", None),
        ("signal: actions, per: run, limit: 0", 100, "83", None),
        ("signal: errors, limit: 5, window: 5m", 100, "0", None),
        ("signal: error_rate, limit: 50%, window: 5m", 100, "0.7", None),
        ("signal: error_rate, limit: 80%, window: 5m, min_actions: 20", 100, "0.048", "0.15"),
        ("signal: error_rate, limit: 80%, window: 5m, min_actions: 20", 100, "0.2", "0.3"),
        ("signal: spend, limit: 200, window: day", 100, "3", None),
        ("signal: repeats, per: run, limit: 4", 100, "1", None),
    ],
)
def test_a_limit_is_suggested_only_on_enough_evidence(rule, count, p99, suggested):
    assert suggestion(rule, p99, count=count) == (suggested and Decimal(suggested))


def test_a_rule_that_has_tripped_is_loosened_only_after_a_false_alarm():
    rule = "signal: actions, limit: 120, window: 5m"

    assert suggestion(rule, 118) == suggestion(rule, 118, trips=2, false_alarms=1) == 180
    assert suggestion(rule, 118, trips=2) is None
    assert suggestion(rule, 20, trips=2) == 30
