import json
from decimal import Decimal

import pytest
from msgspec.structs import asdict

from breaker.engine.commands import Expire, Reports
from breaker.engine.decide import decide
from breaker.engine.parsing import export_action, parse_ask, parse_policy, parse_report, parse_time
from breaker.engine.state.rows import Rows

POLICY = parse_policy("default_cost: 0.01\nrules: []")
NOW = parse_time("2026-03-01T09:30:00.123456Z", "now")
DAY = 86_400 * 10**6


def recorded(report, now=NOW):
    [action] = decide(POLICY, Rows(), Reports([report]), now).writes.actions.values()
    return action


def replayed(action):
    line = json.dumps(export_action(action))
    return recorded(parse_report(json.loads(line), exported=True), NOW + DAY)


def effect(action):
    return {
        name: value
        for name, value in asdict(action).items()
        if name not in ("number", "model", "fallback_price", "usage", "priced_by", "cost_is_estimate")
    }


@pytest.mark.parametrize(
    "fields",
    [
        {"action": "work"},
        {"action": "chat", "kind": "model"},
        {"action": "chat", "kind": "model", "outcome": "cancelled"},
        {"action": "chat", "kind": "model", "usage": {"model": "mine", "input": 900, "output": 80}},
        {"action": "chat", "usage": {"model": "mine", "input": 10**12}, "context": "0.123456789"},
        {"action": "ask", "kind": "handoff", "target": "Helper", "run": "R", "labels": {"team": "Ops"}},
        {
            "action": "pay",
            "args": {"n": 1, "nonce": "x"},
            "result": "",
            "amounts": {"eur": "1e-9"},
            "attempt": 3,
        },
        {"action": "pay", "error": "timed out after 30s", "outcome": "rejected"},
        {"id": 7, "anomaly": "odd", "detail": {"score": 3}, "action": "pay", "target": "bank"},
        {"id": "x" * 200, "anomaly": "odd"},
    ],
)
def test_an_exported_action_replays_to_the_same_record(fields):
    action = recorded(parse_report({"agent": "bot", **fields}))
    assert effect(replayed(action)) == effect(action)


def test_an_action_that_never_reported_replays_as_charged_and_not_failed():
    rows = Rows()
    asked = decide(POLICY, rows, parse_ask(b'{"id": "p", "agent": "a", "action": "b", "cost": 0.8}'), NOW)
    rows.absorb(asked.writes)
    lost = decide(POLICY, rows, Expire(actions=("p",)), NOW + DAY)

    for result, state in ((asked, "open"), (lost, "lost")):
        action = result.writes.actions["p"]
        assert export_action(action)["state"] == state
        assert "outcome" not in export_action(action)
        assert (replayed(action).cost, replayed(action).outcome) == (Decimal("0.8"), "cancelled")
