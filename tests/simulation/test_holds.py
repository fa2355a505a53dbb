"""The simulation, with wires that people approve and deny, and approvers who lose the right."""

from collections import Counter
from dataclasses import replace

import pytest

from breaker.engine import clock
from breaker.engine.commands import Actor, ApproveHold, DenyHold
from breaker.engine.errors import Conflict
from breaker.store import ledger
from breaker.store.audit import verify
from breaker.store.models import AuditEntry, HoldRow, SubjectRow, User
from tests.simulation.model import Action
from tests.simulation.test_simulation import COSTS, FLEET, Simulation


class SimulationWithHolds(Simulation):
    def __init__(self, seed):
        super().__init__(seed)
        self.holds = self.model.holds
        self.wires = []
        for name in ("first", "second"):
            self.appoint(name)

    def weights(self):
        ours = {self.ask_wire: 45, self.approve: 30, self.deny: 3, self.replace_approver: 3}
        return super().weights() | {self.ask: 10, self.settle: 12} | ours

    def more_rules(self):
        self.holds.approvals = approvals = self.chance.choice([0, 1, 1, 1, 2, 2])
        rule = "name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold"
        return [f"{rule}, approvals: {approvals}"] if approvals else []

    def ask_wire(self):
        """Mostly a recent one again, or one that differs from it in a single field."""
        pick = self.chance.choice
        if not self.wires or self.chance.random() < 0.25:
            change = pick([{"agent": pick("ab")}, {"run": pick("rs")}, {"cost": pick(COSTS[:3])}])
            latest = self.wires[-1] if self.wires else Action("a", "r", "wire", COSTS[0])
            self.wires.append(replace(latest, **pick([change, {"args": f"to-{self.model.turn}"}])))
        self.send_ask(replace(pick(self.wires[-3:])), ttl=22)

    def approve(self):
        person = self.chance.choice(sorted(self.holds.entitled))
        self.decide(ApproveHold, person, lambda hold: self.holds.approve(hold, person, self.model.now))

    def deny(self):
        self.decide(DenyHold, "someone", lambda hold: self.holds.deny(hold, self.model.now))

    def decide(self, command, person, in_model):
        pairs = list(zip(HoldRow.objects.order_by("at"), self.holds.all, strict=True))
        if pairs:
            row, hold = self.chance.choice(pairs[-3:])
            [answer] = ledger.apply(FLEET, [command(hold=row.id, by=Actor(person), reason="why not")])
            assert (answer.code if isinstance(answer, Conflict) else answer.state) == in_model(hold)

    def replace_approver(self):
        leaving = self.chance.choice(sorted(self.holds.entitled))
        User.objects.filter(username=leaving).update(role="viewer")
        self.holds.entitled.remove(leaving)
        self.appoint(f"person-{self.model.turn}")

    def appoint(self, name):
        User.objects.create(username=name, role="operator")
        self.holds.entitled.add(name)

    def compare(self):
        super().compare()
        stored = [(row.state, row.hold.approvals) for row in HoldRow.objects.order_by("at")]
        assert stored == [(hold.state, hold.approvals) for hold in self.holds.all]
        counted = sum(row.subject.holds_waiting for row in SubjectRow.objects.filter(name="fleet"))
        assert counted == sum(state == "waiting" for state, _ in stored)


@pytest.mark.parametrize("seed", range(3))
def test_holds_agree_with_the_model(db, monkeypatch, seed):
    simulation = SimulationWithHolds(seed)
    monkeypatch.setattr(clock, "now", lambda: simulation.model.now * clock.SECOND)
    simulation.edit_policy()

    for _ in range(300):
        simulation.step()

    states = Counter(hold.state for hold in simulation.holds.all)
    logged = Counter(AuditEntry.objects.values_list("kind", flat=True))
    assert (logged["hold_denied"], logged["hold_expired"]) == (states["denied"], states["expired"])
    assert logged["hold_approved"] >= states["used"] > 0
    assert verify.verify().ok
