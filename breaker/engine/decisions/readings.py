"""A subject's meters as they stand, for people to look at."""

from msgspec import Struct

from breaker.engine.clock import Instant
from breaker.engine.names import kind_of
from breaker.engine.policy.model import Policy
from breaker.engine.quantities import Quantity
from breaker.engine.rules.rule import Rule
from breaker.engine.signals import Budget, Signal
from breaker.engine.state.subjects import Subject


class Reading(Struct, frozen=True):
    signal: Signal
    rule: Rule
    subject: str
    used: Quantity
    reserved: Quantity
    granted: Quantity
    judged: bool  # false for a rate with too few actions

    @property
    def limit(self) -> Quantity:
        """The rule's own limit, without what was granted."""
        return self.rule.limit

    @property
    def share(self) -> float:
        """How much of the room is taken: above 1 is over the limit."""
        room = self.limit + self.granted
        return float(self.used / room) if room else 2.0 * bool(self.used)


def readings(policy: Policy, name: str, subject: Subject, now: Instant) -> list[Reading]:
    """One for each rule that has counted something for the subject."""
    found = []
    per = kind_of(name)
    for signal in policy.signals:
        meter = subject.meters.get(signal.slot)
        if meter is None or signal.per != per:
            continue
        used = signal.read(meter, now)
        for rule in signal.rules:
            granted = signal.granted(rule, meter, now) if isinstance(signal, Budget) else 0
            judged = signal.has_enough(rule, meter, now)
            found.append(Reading(signal, rule, name, used, meter.reserved, granted, judged))
    return found
