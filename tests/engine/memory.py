"""The engine alone, on rows in memory and a clock that the test moves."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

from breaker.engine import clock
from breaker.engine.answers import Permit
from breaker.engine.commands import Acknowledge, Actor, Expire, Pause, Reauthorize, StartProbe
from breaker.engine.decide import decide
from breaker.engine.decisions.readings import readings
from breaker.engine.parsing import parse_ask, parse_policy, parse_reports
from breaker.engine.state.rows import Rows
from tests.support import policy

TUESDAY_NOON = clock.from_datetime(datetime(2026, 3, 3, 12, tzinfo=UTC))


class MemoryFleet:
    def __init__(self, *rules, **top):
        self.policy = parse_policy(policy(*rules, **top))
        self.rows = Rows()
        self.now = TUESDAY_NOON
        self.events = []

    def set_policy(self, *rules, **top):
        self.policy = replace(parse_policy(policy(*rules, **top)), version=self.policy.version + 1)

    def send(self, command):
        result = decide(self.policy, self.rows, command, self.now + 1)
        self.rows.absorb(result.writes)
        self.events += result.writes.events
        self.now = result.now
        return result.answer

    def wait(self, seconds=0, minutes=0, hours=0, days=0):
        self.now += int((seconds + 60 * (minutes + 60 * (hours + 24 * days))) * clock.SECOND)
        self.send(Expire(tuple(self.rows.actions), tuple(self.rows.trips), tuple(self.rows.holds)))

    def ask(self, agent="bot", action="work", **fields):
        return self.send(parse_ask(json.dumps({"agent": agent, "action": action, **fields}).encode()))

    def verdict(self, agent="bot", action="work", **fields):
        """ "allowed", or the refusal's reason."""
        answer = self.ask(agent, action, **fields)
        return "allowed" if isinstance(answer, Permit) else answer.reason

    def post(self, *reports, pinned=None):
        return self.send(parse_reports(json.dumps(reports).encode(), pinned))

    def settle(self, permit, **fields):
        return self.post({"id": permit.id, **fields})

    def report(self, agent="bot", action="work", **fields):
        return self.post({"agent": agent, "action": action, **fields})

    def act(self, agent="bot", action="work", *, outcome=None, error=None, **fields):
        permit = self.ask(agent, action, **fields)
        assert isinstance(permit, Permit), permit
        return self.settle(permit, outcome=outcome, error=error)

    def trip(self, subject="agent:bot"):
        """The subject's current trip, if it has one."""
        row = self.rows.subjects[subject]
        return self.rows.trips[row.trip] if row and row.trip else None

    def pause(self, subject="agent:bot"):
        return self.send(Pause(subject=subject, by=Actor("ana"))).trip

    def acknowledge(self, trip):
        return self.send(Acknowledge(trip=trip.id, by=Actor("ana")))

    def probe(self, trip=None, by="ana", grant=None, **fields):
        trip = trip or self.trip()
        return self.send(StartProbe(trip=trip.id, by=Actor(by), reason="try", grant=_grant(grant), **fields))

    def reauthorize(self, trip=None, by="ana", grant=None, reason="fixed", **fields):
        trip = trip or self.trip()
        return self.send(
            Reauthorize(trip=trip.id, by=Actor(by), reason=reason, grant=_grant(grant), **fields)
        )

    def reading(self, rule, subject="agent:bot"):
        found = readings(self.policy, subject, self.rows.subjects[subject], self.now)
        return next((one for one in found if one.rule.name == rule), None)

    def used(self, rule, subject="agent:bot"):
        reading = self.reading(rule, subject)
        return reading.used if reading else 0

    def logged(self, kind):
        return [event for event in self.events if event.kind == kind]


def _grant(value):
    if isinstance(value, dict):
        return {rule: Decimal(amount) for rule, amount in value.items()}
    return None if value is None else Decimal(value)
