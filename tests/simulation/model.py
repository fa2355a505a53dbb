"""The design, written as slowly and plainly as possible: every answer is worked out from all of history.

Time is in whole seconds, and `turn` orders what happens within one.
"""

from dataclasses import dataclass, field
from decimal import Decimal

from tests.simulation.holds_model import Holds

DAY = 86_400
BUDGET = "spend"


@dataclass(frozen=True)
class Meter:
    signal: str
    per: str
    window: str  # "60s", "day" or "" for ever
    only_action: str = ""


@dataclass(frozen=True)
class Rule:
    name: str
    meter: Meter
    limit: Decimal
    effect: str
    approvals: int


@dataclass
class Action:
    agent: str
    run: str
    name: str
    cost: Decimal
    is_unknown: bool = False  # a model call that gave no estimate
    args: str | None = None
    at: int = 0
    turn: int = 0
    state: str = "open"
    expires: int = 0
    booked: int = 0
    outcome: str = ""
    reported: int = 0
    reported_turn: int = 0

    @property
    def wanted(self):
        return Decimal("1e-9") if self.is_unknown else self.cost

    @property
    def content(self):
        return self.agent, self.run, self.name, self.cost, self.args

    @property
    def subjects(self):
        return {"fleet": "fleet", "agent": f"agent:{self.agent}", "run": f"run:{self.run}"}


@dataclass
class Breaker:
    approvals: int
    refused: Action | None = None
    probing: bool = False
    probe_ends: int = 0
    probe_size: int = 0
    probed: list = field(default_factory=list)
    requests: dict = field(default_factory=dict)


class Model:
    def __init__(self, now):
        self.now, self.turn = now, 0
        self.rules, self.counting_since = [], {}
        self.actions, self.grants = [], []
        self.breakers, self.restarted = {}, {}
        self.kills = []
        self.holds = Holds()

    def set_rules(self, rules):
        self.rules = rules
        self.counting_since = {rule.meter: self.counting_since.get(rule.meter, self.turn) for rule in rules}
        self.grants = [grant for grant in self.grants if grant[0] in self.counting_since]

    def expire(self):
        self.holds.expire(self.now)
        due = [action for action in self.actions if action.state == "open" and action.expires <= self.now]
        for action in sorted(due, key=lambda action: action.expires):
            action.state, action.booked = "lost", action.expires
            self._after(action, [BUDGET])
        for breaker in self.breakers.values():
            breaker.probing = breaker.probing and self.now < breaker.probe_ends

    def ask(self, action, ttl):
        if stop := self._stop(action):
            return stop
        if self.holds.is_denied(action, self.now):
            return "denied"
        over, reserved = [], []
        for rule, subject in self._rules_for(action, [BUDGET, "actions"]):
            wanted = action.wanted if rule.meter.signal == BUDGET else 1
            if not wanted and rule.effect == "cap":
                continue
            room = self.room(rule, subject) - self.used(rule.meter, subject)
            if wanted > room:
                over.append((rule, subject))
            elif wanted and wanted + self.reserved(rule.meter, subject) > room:
                reserved.append(rule)
        if self._fire(over, action):
            return "open"
        if over or reserved:
            return "refused"
        if not self.holds.admits(action, self.now):
            return "held"
        action.at, action.turn, action.expires = self.now, self.turn, self.now + ttl
        self._admit(action)
        return "allowed"

    def settle(self, action, outcome, cost):
        if action.state == "settled":
            return
        action.booked = action.booked or self.now
        action.cost = action.cost if cost is None else cost
        action.state, action.outcome = "settled", outcome
        action.reported, action.reported_turn = self.now, self.turn
        self._after(action, [BUDGET, "errors"] if outcome == "error" else [BUDGET])

    def tell(self, action):
        """An action that never asked. It takes a slot of a probe that has one."""
        action.at, action.turn = self.now, self.turn
        self.actions.append(action)
        for breaker in filter(None, map(self.breakers.get, action.subjects.values())):
            if breaker.probing and len(breaker.probed) < breaker.probe_size:
                breaker.probed.append(action)
        action.state, action.outcome, action.booked = "settled", "ok", self.now
        self._after(action, [BUDGET, "actions"])

    def pause(self, subject):
        breaker = self.breakers.get(subject)
        if breaker is None or breaker.probing:
            self._open(subject, 1, None)

    def resume(self, subject, person, probe_size, grant):
        """A probe if it has a size, else a re-authorization. `grant` is by rule."""
        breaker = self.breakers[subject]
        if probe_size and breaker.probing:
            return "probe_running"
        if any(grant.get(rule, 0) < needed for rule, needed in self.needs(subject).items()):
            return "no_room"
        terms = (probe_size, {rule.name: amount for rule, amount in grant.items()})
        breaker.requests[person] = (terms, self.now)
        agreeing = [at for other, at in breaker.requests.values() if other == terms and self.now - at < 3600]
        if len(agreeing) < breaker.approvals:
            return "waiting"
        self.restarted[subject] = self.turn
        self.grants += [(rule.meter, subject, amount, self.now) for rule, amount in grant.items()]
        if probe_size:
            self.breakers[subject] = Breaker(
                breaker.approvals, breaker.refused, True, self.now + 30, probe_size
            )
        else:
            del self.breakers[subject]
        return "done"

    def needs(self, subject):
        refused, needs = self.breakers[subject].refused, {}
        for rule in self.rules:
            if rule.meter.signal == BUDGET and rule.effect == "trip" and subject.startswith(rule.meter.per):
                wanted = refused.wanted if refused and _covers(rule.meter, refused, subject) else 0
                needs[rule] = self.used(rule.meter, subject) + wanted - self.room(rule, subject)
        return {rule: needed for rule, needed in needs.items() if needed > 0}

    def used(self, meter, subject):
        mine = [action for action in self.actions if _covers(meter, action, subject)]
        if meter.signal == BUDGET:
            return sum(one.cost for one in mine if one.state != "open" and self._in_window(meter, one.booked))
        mine = [action for action in mine if action.turn > self.restarted.get(subject, 0)]
        since = self.counting_since[meter]
        if meter.signal == "actions":
            return sum(one.turn > since and self._in_window(meter, one.at) for one in mine)
        failed = [action for action in mine if action.outcome == "error"]
        return sum(one.reported_turn > since and self._in_window(meter, one.reported) for one in failed)

    def reserved(self, meter, subject):
        permits = [one for one in self.actions if one.state == "open" and _covers(meter, one, subject)]
        return sum(permit.cost for permit in permits) if meter.signal == BUDGET else 0

    def room(self, rule, subject):
        mine = [grant for grant in self.grants if grant[:2] == (rule.meter, subject)]
        return rule.limit + sum(amount for _, _, amount, at in mine if self._in_window(rule.meter, at))

    def _stop(self, action):
        subjects = action.subjects.values()
        breakers = [self.breakers[subject] for subject in subjects if subject in self.breakers]
        if any(subject in self.kills for subject in subjects):
            return "killed"
        for breaker in breakers:
            if not breaker.probing:
                return "open"
            if len(breaker.probed) == breaker.probe_size:
                return "half_open"
        return None

    def _in_window(self, meter, at):
        return {"60s": self.now - at <= 60, "day": at // DAY == self.now // DAY, "": True}[meter.window]

    def _rules_for(self, action, signals):
        pairs = [
            (rule, action.subjects[rule.meter.per]) for rule in self.rules if rule.meter.signal in signals
        ]
        return [(rule, subject) for rule, subject in pairs if _covers(rule.meter, action, subject)]

    def _admit(self, action):
        self.actions.append(action)
        for subject in action.subjects.values():
            if subject in self.breakers:
                self.breakers[subject].probed.append(action)

    def _after(self, action, signals):
        over = [
            (rule, subject)
            for rule, subject in self._rules_for(action, signals)
            if self.used(rule.meter, subject) > self.room(rule, subject)
            and (rule.meter.signal == BUDGET or action.turn > self.restarted.get(subject, 0))
        ]
        self._fire(over, None)
        for subject, breaker in list(self.breakers.items()):
            if not any(probed is action for probed in breaker.probed):
                continue
            if action.state == "lost" or action.outcome == "error":
                self._open(subject, 1, None)
            elif [probed.outcome for probed in breaker.probed] == ["ok"] * breaker.probe_size:
                breaker.probing = False

    def _fire(self, over, refused):
        fired = [(rule, subject) for rule, subject in over if rule.effect == "trip"]
        for rule, subject in fired:
            breaker = self.breakers.get(subject)
            if breaker is None or breaker.probing:
                self._open(subject, rule.approvals, refused)
            else:
                breaker.approvals = max(breaker.approvals, rule.approvals)
        return bool(fired)

    def _open(self, subject, approvals, refused):
        old = self.breakers.get(subject, Breaker(1))
        self.breakers[subject] = Breaker(max(approvals, old.approvals), refused or old.refused)


def _covers(meter, action, subject):
    return action.subjects[meter.per] == subject and meter.only_action in ("", action.name)
