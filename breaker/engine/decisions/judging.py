"""Compares each meter with its rule's limit."""

from collections.abc import Container, Iterator

from msgspec import Struct
from msgspec.structs import replace

from breaker.engine import quantities
from breaker.engine.answers import NearLimit, Refusal
from breaker.engine.clock import HOUR, MINUTE, Instant
from breaker.engine.decisions import floods
from breaker.engine.decisions.draft import Draft
from breaker.engine.decisions.facts import Facts
from breaker.engine.names import FLEET
from breaker.engine.quantities import Quantity
from breaker.engine.rules.rule import Rule
from breaker.engine.sentences import citing
from breaker.engine.signals import Budget, Signal
from breaker.engine.signals.base import NEAR, Hook
from breaker.engine.signals.step import Step
from breaker.engine.state.actions import Action
from breaker.engine.state.editor import edit_meter
from breaker.engine.state.events import Event
from breaker.engine.state.meters import Meter
from breaker.engine.state.subjects import Subject
from breaker.engine.state.windows import Sliding

OMISSIONS = Sliding(HOUR)  # an episode of asks that leave a required quantity out


class Finding(Struct, frozen=True):
    """A reading above a rule's limit."""

    signal: Signal
    rule: Rule
    subject: str
    meter: Meter
    observed: Quantity
    limit: Quantity
    action: Action
    room: Quantity = 0  # wanted beyond the reading, by a model call that gave no estimate

    def sentence(self, remark: str = "") -> str:
        if self.room and self.observed <= self.limit:
            remark = ", which leaves no room for a model call with no estimate"
        told = self.signal.tell(self.subject, self.meter, self.observed, self.limit, self.action)
        return citing(self.rule.name, told + remark)


class Judge:
    """Collects what the rules have to say about one step."""

    __slots__ = ("capped", "draft", "fired", "held", "reserved", "step", "warnings")

    def __init__(self, draft: Draft, action: Action, at: Instant, subjects: dict[str, str]) -> None:
        self.draft = draft
        self.step = Step(draft, action, at, subjects)
        self.fired: list[Finding] = []
        self.capped: list[Finding] = []
        self.held: list[Finding] = []
        self.reserved: list[Finding] = []  # within the limit, but for other open permits
        self.warnings: list[NearLimit] = []

    def count(self, hook: Hook) -> None:
        """Count the step on each signal that covers it, unless it is from before that subject's restart."""
        step = self.step
        action, rows = step.action, step.rows
        for listener in self.draft.policy.listeners[hook]:
            subject = rows.get(listener.per)
            if subject is None or action.at <= subject.restarted_at:
                continue
            if listener.covers is None or listener.covers(action):
                meter = edit_meter(subject, listener.slot)
                observed = listener.hook(meter, step)
                if observed is not None and (observed >= listener.ignore_below or subject.warned):
                    self.compare(listener.signal, subject, meter, observed)

    def read_passive(self) -> None:
        """Read, for an ask, the signals that only reports move: they may cap it or warn it, but not trip."""
        step = self.step
        for signal in self.draft.policy.passive:
            subject = step.rows.get(signal.per)
            meter = subject.meters.get(signal.slot) if subject else None
            if meter is None:
                continue
            observed = signal.read(meter, step.now)
            if observed < signal.ignore_below or not signal.covers(step.action):
                continue
            name = step.subjects[signal.per]
            for rule in signal.rules:
                if not observed or not signal.has_enough(rule, meter, step.now):
                    continue
                if observed > rule.limit and rule.effect == "cap":
                    self.capped.append(Finding(signal, rule, name, meter, observed, rule.limit, step.action))
                elif observed >= rule.limit * NEAR:
                    self.warnings.append(NearLimit(rule.name, name, observed, rule.limit, signal))

    def require(self, facts: Facts) -> Refusal | None:
        """The refusal of an ask with an amount that cannot be read, or without one that a rule requires."""
        for budget, rule, lack in self._lacks(facts):
            name = self.step.subjects.get(budget.per)
            detail = f'Rule "{rule.name}" {lack}'
            if rule.effect != "warn":
                return Refusal(reason="capped", subject=name or FLEET, rule=rule.name, detail=detail)
            subject = self.step.rows[budget.per if name else FLEET]
            if floods.begins_episode(subject, f"{rule.name}\nrequired", OMISSIONS, self.step.now):
                self._would_trip(rule, name or FLEET, detail, observed=None, limit=None)
        return None

    def _lacks(self, facts: Facts) -> Iterator[tuple[Budget, Rule, str]]:
        policy, action, subjects = self.draft.policy, self.step.action, self.step.subjects
        for budget in policy.budgets if facts.unreadable else ():
            problem = facts.unreadable.get(budget.field)
            if problem and _may_count(budget, self.step, facts.unreadable):
                yield from ((budget, rule, f"counts {budget.field}, but {problem}") for rule in budget.rules)
        for budget, rule in policy.requirements:
            path = facts.missing.get(budget.field)
            if budget.per not in subjects or (budget.is_given(facts.figures) and not path):
                continue
            if budget.covers(action):
                wanted = f'the argument "{path}"' if path else budget.field
                if rule.effect == "warn":
                    yield budget, rule, f"requires {wanted} in every ask, and {action.action} left it out."
                else:
                    yield budget, rule, f"requires {wanted} in this ask; add it and ask again."

    def compare(
        self,
        signal: Signal,
        subject: Subject,
        meter: Meter,
        observed: Quantity,
        held: Quantity = 0,
        *,
        room: Quantity = 0,
        is_free: bool = False,
    ) -> None:
        """Judge a reading by each rule.

        `held` is what other permits have reserved. An ask may need `room` beyond the reading, or be
        known to add nothing to it, and then no cap refuses it.
        """
        step = self.step
        name = step.subjects[signal.per]
        for rule in signal.rules:
            if not signal.has_enough(rule, meter, step.now):
                continue
            limit: Quantity = rule.limit
            if meter.grants and isinstance(signal, Budget):
                limit += signal.granted(rule, meter, step.now, step.action)
            if observed and observed >= limit * NEAR:
                self.warnings.append(NearLimit(rule.name, name, observed, limit, signal))
                if (subject.near_at or 0) < step.now - MINUTE:
                    subject.near_at = step.now
            if observed + room > limit:
                if not (is_free and rule.effect == "cap"):
                    self._over(
                        Finding(signal, rule, name, meter, observed, limit, step.action, room), subject
                    )
                continue
            if held and observed + room + held > limit and rule.effect != "warn":
                self.reserved.append(Finding(signal, rule, name, meter, observed, limit, step.action))
            if rule.name in subject.warned:
                subject.warned = {other: at for other, at in subject.warned.items() if other != rule.name}

    def _over(self, finding: Finding, subject: Subject) -> None:
        rule, step = finding.rule, self.step
        if rule.effect == "trip":
            self.fired.append(finding)
        elif rule.effect == "cap":
            self.capped.append(finding)
        elif rule.effect == "hold" and step.action.state == "open":
            self.held.append(finding)
        elif rule.effect == "hold" and self._was_approved(finding):
            return
        elif floods.begins_episode(subject, rule.name, rule.window, step.now):
            figures = {"observed": quantities.text(finding.observed), "limit": quantities.text(finding.limit)}
            self._would_trip(rule, finding.subject, finding.sentence(), **figures)
            if rule.per == "run" and rule.name in self.draft.policy.would_trip:
                self.count("on_run_tripped")

    def _was_approved(self, finding: Finding) -> bool:
        """Whether a person approved the action that has ended, and it took no more than they saw."""
        action, signal = finding.action, finding.signal
        permit = self.draft.rows.actions[action.id] if action.hold else None
        if permit is None:
            return False
        return not isinstance(signal, Budget) or signal.quantity(action) <= signal.quantity(permit)

    def _would_trip(self, rule: Rule, subject: str, detail: str, **figures: str | None) -> None:
        step = self.step
        if floods.is_hovering(self.draft.edit_subject(subject), rule.name, step.now):
            return
        if not floods.has_room(self.draft, step.subjects.values(), subject):
            return
        about = {"detail": detail, "action": step.action.id, "policy_version": self.draft.policy.version}
        data = {"rule": rule.name, **figures, **about}
        self.draft.writes.events.append(Event(kind="would_trip", at=step.now, subject=subject, data=data))


def _may_count(budget: Budget, step: Step, unknown: Container[str]) -> bool:
    """Whether the budget counts the action, or would for some value of the fields that are `unknown`."""
    if budget.per not in step.subjects and budget.per not in unknown:
        return False
    match, unless = budget.rule.match, budget.rule.unless
    if match:
        known = {field: globs for field, globs in match.patterns.items() if field not in unknown}
        if not replace(match, patterns=known).compile(budget.zone)(step.action):
            return False
    return unless is None or not unless.compile(budget.zone)(step.action)
