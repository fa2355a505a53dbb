"""A fleet's agents as verbs, for tests that run no server."""

import json

from breaker.engine import clock
from breaker.engine.commands import Actor
from breaker.engine.decisions.readings import readings
from breaker.engine.parsing import parse_ask, parse_reports
from breaker.store import fleets, ledger
from breaker.store.models import SubjectRow
from tests.support.fleet import policy

ANA = Actor("ana")


class StoredFleet:
    """A fleet in the test database, under `policy(*rules, **top)` or else the starter."""

    def __init__(self, *rules, name="main", **top):
        self.name = name
        fleets.save(name, policy(*rules, **top) if rules else None, ANA)

    @property
    def row(self):
        return fleets.get(self.name)

    def set_policy(self, *rules, **top):
        return fleets.save(self.name, policy(*rules, **top), ANA)

    def ask(self, agent="bot", action="work", **fields):
        body = json.dumps({"agent": agent, "action": action, **fields})
        return ledger.apply(self.name, [parse_ask(body.encode())])[0]

    def post(self, *reports):
        return ledger.apply(self.name, [parse_reports(json.dumps(reports).encode())])[0]

    def report(self, agent="bot", action="work", **fields):
        return self.post({"agent": agent, "action": action, **fields})

    def report_all(self, actions):
        """Report actions that never asked, each given by its fields. All must be recorded."""
        reports = [{"agent": "bot", "action": "work", **fields} for fields in actions]
        assert self.post(*reports).recorded == len(reports)

    def meter(self, rule, subject="agent:bot"):
        """What is used, and what is reserved."""
        row = SubjectRow.objects.get(fleet=self.row, name=subject)
        found = readings(fleets.policy_of(self.row), subject, row.subject, clock.now())
        return next(((one.used, one.reserved) for one in found if one.rule.name == rule), (0, 0))
