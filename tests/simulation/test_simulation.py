"""Random commands, clock steps and policy edits go to the engine, through the store, and to the model."""

import json
import random
from collections import Counter
from decimal import Decimal

import pytest

from breaker.engine import clock
from breaker.engine.answers import Permit
from breaker.engine.commands import Actor, Reauthorize, StartProbe
from breaker.engine.decisions.readings import readings
from breaker.engine.errors import Conflict
from breaker.engine.parsing import parse_ask, parse_reports
from breaker.store import decisions, fleets, kills, ledger
from breaker.store.audit import verify
from breaker.store.ledger import policy_cache, row_cache
from breaker.store.models import ActionRow, AuditEntry, Kill, SubjectRow, TripRow
from tests.simulation.model import BUDGET, DAY, Action, Meter, Model, Rule
from tests.support import policy

FLEET = "simulated"
SUBJECTS = ["fleet", "agent:a", "agent:b", "run:r", "run:s"]
COSTS = [Decimal(cost) for cost in ("0", "0.1", "0.3", "0.7", "2")]
# The clock moves in fours, so that actions reach the very edge of a window, and no ttl ends on a step.
STEPS = [4, 4, 8, 8, 12, 28, 60, 4200, 49_000]
TTLS = [6, 6, 22, 302]


class Simulation:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.model = Model(now=20_000 * DAY)
        self.ids = []
        self.seen = Counter()

    def weights(self):
        weights = {self.ask: 34, self.settle: 26, self.resume: 20, self.wait: 9, self.edit_policy: 3}
        weights |= {self.pause: 1, self.kill: 1, self.release: 4, self.restart: 2, self.collide: 2}
        if any(breaker.probing for breaker in self.model.breakers.values()):
            weights |= {
                self.resume: 4,
                self.settle: 14,
                self.wait: 14,
            }  # so that probes run their course
        return weights

    def step(self):
        weights = self.weights()
        self.model.turn += 1
        self.chance.choices(list(weights), list(weights.values()))[0]()
        self.compare()

    def ask(self):
        pick = self.chance.choice
        action, ttl = Action(pick("ab"), pick("rs"), pick(["read", "pay"]), pick(COSTS)), pick(TTLS)
        action.is_unknown = not action.cost and pick([True, False])
        self.send_ask(action, ttl)

    def send_ask(self, action, ttl):
        body = {"agent": action.agent, "run": action.run, "action": action.name, "cost": str(action.cost)}
        body["args"] = action.args
        if action.is_unknown:
            body |= {"kind": "model", "cost": None}
        [answer] = ledger.apply(FLEET, [parse_ask(json.dumps({**body, "ttl": ttl}).encode())])
        verdict = "allowed" if isinstance(answer, Permit) else answer.reason
        assert self.model.ask(action, ttl) == ("refused" if verdict in ("capped", "reserved") else verdict)
        self.seen[verdict] += 1
        if verdict == "allowed":
            self.ids.append(answer.id)

    def settle(self):
        if not self.ids:
            return
        index = self.chance.randrange(max(len(self.ids) - 5, 0), len(self.ids))
        outcome, cost = self.chance.choice(["ok", "ok", "error"]), self.chance.choice([None, *COSTS])
        body = json.dumps({"id": self.ids[index], "outcome": outcome, "cost": cost}, default=str)
        [receipt] = ledger.apply(FLEET, [parse_reports(body.encode())])
        assert receipt.duplicates == (self.model.actions[index].state == "settled")
        self.model.settle(self.model.actions[index], outcome, cost)

    def collide(self):
        """Another action is reported, twice, under the id of the latest one."""
        if not self.ids:
            return
        pick = self.chance.choice
        action = Action(pick("ab"), pick("rs"), f"other-{self.model.turn}", pick(COSTS))
        body = {"id": self.ids[-1], "agent": action.agent, "run": action.run, "action": action.name}
        text = json.dumps([{**body, "cost": str(action.cost)}] * 2)
        [receipt] = ledger.apply(FLEET, [parse_reports(text.encode())])
        assert (receipt.recorded, receipt.duplicates) == (1, 1)
        self.ids.append(ActionRow.objects.get(name=action.name).key)
        self.model.tell(action)

    def resume(self):
        if not self.model.breakers:
            return
        subject = self.chance.choice(sorted(self.model.breakers))
        person, size = self.chance.choice(["ana", "ben"]), self.chance.choice([0, 0, 2, 3])
        needs = self.model.needs(subject).items() if self.chance.random() < 0.8 else ()
        grant = {rule: needed + 2 for rule, needed in needs if rule.meter.window != "60s"}
        fields = {"by": Actor(person), "reason": "why not", "grant": {r.name: n for r, n in grant.items()}}
        trip = TripRow.objects.current().get(subject=subject).id
        probe = StartProbe(trip=trip, actions=size, minutes=Decimal("0.5"), **fields)
        try:
            decided = decisions.decide(probe if size else Reauthorize(trip=trip, **fields))
            verdict = "waiting" if decided.waiting else "done"
        except Conflict as conflict:
            verdict = conflict.code
        assert self.model.resume(subject, person, size, grant) == verdict
        self.seen[verdict] += 1

    def wait(self):
        self.model.now += self.chance.choice(STEPS)
        ledger.expire_due()
        self.model.expire()

    def edit_policy(self):
        pick = self.chance.choice
        meters = [rule.meter for rule in self.model.rules if self.chance.random() < 0.7]
        while len(meters) < 4:
            signal, per = pick([BUDGET, BUDGET, "actions", "errors"]), pick(["fleet", "agent", "run"])
            meter = Meter(signal, per, pick(["60s", "day", ""]), pick(["", "", "pay"]))
            meters += [meter] * (meter not in meters)
        rules = [
            Rule(
                name=f"rule-{self.model.turn}-{number}",
                meter=meter,
                limit=Decimal(pick([1, 3, 8])),
                effect="trip" if meter.signal == "errors" or not meter.window else pick(["trip", "cap"]),
                approvals=pick([1, 1, 2]),
            )
            for number, meter in enumerate(meters)
        ]
        fleets.save(FLEET, policy(*map(as_yaml, rules), *self.more_rules()), Actor("ana"))
        self.model.set_rules(rules)

    def more_rules(self):
        return []

    def pause(self):
        subject = self.chance.choice(SUBJECTS)
        decisions.pause(FLEET, subject, Actor("ana"))
        self.model.pause(subject)

    def kill(self):
        subject = self.chance.choice(SUBJECTS)
        kills.engage(Actor(f"monitor-{self.model.turn}"), self.chance.choice([FLEET, None]), subject)
        self.model.kills.append(subject)

    def release(self):
        if kill := Kill.objects.engaged().order_by("actor").first():
            kills.release(kill.id, Actor("ana"), "all clear")
            self.model.kills.remove(kill.subject)

    def restart(self):
        row_cache.cached.take(fleets.get(FLEET).id, stamp=0)
        policy_cache.clear()

    def compare(self):
        stored = {row.subject: (row.state, row.trip.approvals) for row in TripRow.objects.current()}
        assert stored == {
            subject: ("half_open" if breaker.probing else "open", breaker.approvals)
            for subject, breaker in self.model.breakers.items()
        }
        current = fleets.policy_of(fleets.get(FLEET))
        meters = {
            (one.rule.name, one.subject): (one.used, one.reserved, one.limit + one.granted)
            for row in SubjectRow.objects.filter(name__in=SUBJECTS)
            for one in readings(current, row.name, row.subject, clock.now())
        }
        model = self.model
        for rule in model.rules:
            for subject in (subject for subject in SUBJECTS if subject.startswith(rule.meter.per)):
                expected = model.used(rule.meter, subject), model.reserved(rule.meter, subject)
                assert meters.get((rule.name, subject), (0, 0, rule.limit)) == (
                    *expected,
                    model.room(rule, subject),
                )


def as_yaml(rule):
    meter = rule.meter
    text = f"name: {rule.name}, signal: {meter.signal}, per: {meter.per}, limit: {rule.limit}"
    text += f", effect: {rule.effect}"
    text += f", approvals: {rule.approvals}" if rule.effect == "trip" else ""
    text += f", window: {meter.window}" if meter.window else ""
    return text + (f", match: {{action: {meter.only_action}}}" if meter.only_action else "")


@pytest.mark.parametrize("seed", range(12))
def test_the_engine_agrees_with_the_model(db, monkeypatch, seed):
    simulation = Simulation(seed)
    monkeypatch.setattr(clock, "now", lambda: simulation.model.now * clock.SECOND)
    simulation.edit_policy()

    for _ in range(400):
        simulation.step()

    logged = Counter(AuditEntry.objects.values_list("kind", flat=True))
    assert logged["tripped"] == TripRow.objects.count()
    assert logged["reauthorized"] + logged["probe_started"] == simulation.seen["done"]
    assert verify.verify().ok
    assert simulation.seen.keys() >= {"allowed", "open", "done"}
