"""A fleet's agents as verbs, for tests that run no server."""

import json

from breaker.engine import clock
from breaker.engine.commands import Actor
from breaker.engine.parsing import parse_ask, parse_reports
from breaker.engine.readings import readings
from breaker.store import fleets, ledger
from breaker.store.models import SubjectRow
from tests.support.fleet import policy


class StoredFleet:
    """A fleet in the test database, driven with no server."""

    def __init__(self, *rules, name="main"):
        self.name = name
        self.set_policy(*rules)

    def set_policy(self, *rules):
        return fleets.save(self.name, policy(*rules), Actor("ana"))

    def ask(self, agent="bot", action="work", **fields):
        body = json.dumps({"agent": agent, "action": action, **fields})
        return ledger.apply(self.name, [parse_ask(body.encode())])[0]

    def post(self, *reports):
        return ledger.apply(self.name, [parse_reports(json.dumps(reports).encode())])[0]

    def report(self, agent="bot", action="work", **fields):
        return self.post({"agent": agent, "action": action, **fields})

    def meter(self, rule, subject="agent:bot"):
        """What is used, and what is reserved."""
        fleet = fleets.get(self.name)
        row = SubjectRow.objects.get(fleet=fleet, name=subject)
        found = readings(fleets.policy_of(fleet), subject, row.subject, clock.now())
        return next(((one.used, one.reserved) for one in found if one.rule.name == rule), (0, 0))
