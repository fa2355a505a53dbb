"""Agents' traffic for in-process tests, put straight through the store."""

import json
from itertools import pairwise

from breaker.engine.commands import Actor
from breaker.engine.parsing import parse_ask, parse_reports
from breaker.store import fleets, ledger
from tests.support.fleet import policy

TESTER = Actor("tester")


def make_fleet(*rules, **top):
    """The fleet "shop", under these rules or else the starter."""
    return fleets.save("shop", policy(*rules, **top) if rules else None, TESTER).fleet


def report(fleet, reports):
    body = json.dumps([{"agent": "bot", "action": "work", **fields} for fields in reports]).encode()
    assert ledger.apply(fleet.name, [parse_reports(body)])[0].recorded == len(reports)


def ask(fleet, **fields):
    body = json.dumps({"agent": "bot", "action": "work", **fields}).encode()
    return ledger.apply(fleet.name, [parse_ask(body)])[0]


def handoffs(run, *agents, **fields):
    """Reports of one task as it passes from each agent to the next."""
    steps = pairwise(agents)
    return [
        {"agent": a, "action": "handoff", "kind": "handoff", "target": b, "run": run, **fields}
        for a, b in steps
    ]
