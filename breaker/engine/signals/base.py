"""What every signal has. A new one overrides the hooks that it needs and joins the table in `__init__`."""

import json
from collections.abc import Callable
from datetime import tzinfo
from decimal import Decimal
from hashlib import blake2b
from typing import ClassVar, Literal, Self, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from breaker.engine.actions import Action, Call
from breaker.engine.clock import NEVER, Instant
from breaker.engine.meters import Meter
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.rules import Rule
from breaker.engine.steps import Step

Family: TypeAlias = Literal["errors", "spend", "volume", "loops", "anomalies"]
Series: TypeAlias = tuple[tuple[Instant, Quantity], ...]

Hook: TypeAlias = Literal["on_ask", "on_report", "on_anomaly", "on_run_tripped"]

NEAR = Decimal("0.8")


class Signal:
    """One thing that a policy counts, with the rules that limit it.

    A hook counts on the meter and returns the reading to judge, or None if it has nothing to say.
    """

    family: ClassVar[Family]
    nouns: tuple[str, str]  # singular and plural, to complete "12 … in 5 minutes"
    unit: ClassVar[Unit] = Unit.COUNT
    options: ClassVar[frozenset[str]] = frozenset()  # the keys that only this signal's rules take
    windows: ClassVar[frozenset[str]] = frozenset({"forever", "sliding", "day", "month"})
    learns: ClassVar[bool] = False  # its marks are knowledge, not counts, and outlive a restart

    def __init__(self, rule: Rule, zone: tzinfo) -> None:
        self.rule = rule  # the first; all of them agree on everything in `key`
        self.name = rule.signal
        self.per = self.marks_per = rule.per
        self.window = rule.window
        self.zone = zone
        self.key = _key(rule, zone)
        self.slot = ""
        self.rules: list[Rule] = []
        self.calm_below: Decimal = Decimal("Infinity")  # under this, no rule has anything to say
        self.covers_all = rule.match is None and rule.unless is None  # spares most calls of `covers`
        self._match = rule.match.compile(zone) if rule.match else None
        self._unless = rule.unless.compile(zone) if rule.unless else None

    def add_rule(self, rule: Rule) -> None:
        self.rules.append(rule)
        self.calm_below = min(self.calm_below, rule.limit * NEAR)

    @classmethod
    def hears(cls, hook: str) -> bool:
        return getattr(cls, hook) is not getattr(Signal, hook)

    def covers(self, action: Action) -> bool:
        if self._match is not None and not self._match(action):
            return False
        return self._unless is None or not self._unless(action)

    def covers_until(self, action: Action) -> Instant:
        """When its hours and days next leave out an action like this one."""
        filters = filter(None, (self.rule.match, self.rule.unless))
        turns = sorted(at for one in filters for at in one.turns(action.at, self.zone))
        return next((at for at in turns if not self.covers(replace(action, at=at))), NEVER)

    def on_ask(self, meter: Meter, step: Step) -> Quantity | None:
        """An action is about to be let through, or was reported without asking."""
        return None

    def on_report(self, meter: Meter, step: Step) -> Quantity | None:
        return None

    def on_anomaly(self, meter: Meter, step: Step) -> Quantity | None:
        return None

    def on_run_tripped(self, meter: Meter, step: Step) -> Quantity | None:
        return None

    def item(self, call: Call) -> str | None:
        """What `Step.mark` remembers this call by."""
        return None

    def add(self, meter: Meter, step: Step, amount: Quantity = 1) -> Quantity:
        meter.tally = meter.tally.plus(amount, self.window, step.at, step.now)
        return meter.tally.sum

    def read(self, meter: Meter, now: Instant) -> Quantity:
        return meter.tally.total(self.window, now)

    def has_enough(self, rule: Rule, meter: Meter, now: Instant) -> bool:
        """Whether there is enough to judge by."""
        return True

    def restart(self, meter: Meter, now: Instant) -> Meter | None:
        """What is left of the meter after a probe or a re-authorization."""
        return None

    def clears_at(self, meter: Meter, observed: Quantity, limit: Quantity, now: Instant) -> Instant:
        """When an ask that a cap refused could pass. `meter` does not count that ask."""
        return meter.tally.sheds(observed - limit, self.window, now)

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        """What was seen, as a phrase: "12 errors in 5 minutes"."""
        return f"{self.unit.show(observed)} {self.nouns[observed != 1]} {self.window.phrase}"

    def series(self, meter: Meter, now: Instant) -> Series:
        """The reading as it built up through the window, for a chart."""
        points = []
        total: Quantity = 0
        for bucket, value in meter.tally.live(self.window, now):
            total += value
            points.append((self.window.starts(bucket), total))
        return tuple(points) if self.window.kind == "sliding" else ()


class Level(Signal):
    """A signal that reads one value off each action, and sums nothing."""

    windows = frozenset({"forever", "action"})

    def read(self, meter: Meter, now: Instant) -> Quantity:
        return meter.latest or 0

    def clears_at(self, meter: Meter, observed: Quantity, limit: Quantity, now: Instant) -> Instant:
        return NEVER


class Listener(Struct, frozen=True):
    """A signal's hook, with what a judge needs to call it. Python reads one class faster than many."""

    signal: Signal
    per: str
    slot: str
    calm_below: Decimal
    covers: Callable[[Action], bool] | None  # None if it covers all
    hear: Callable[[Meter, Step], Quantity | None]

    @classmethod
    def of(cls, signal: Signal, hook: Hook) -> Self:
        covers = None if signal.covers_all else signal.covers
        return cls(signal, signal.per, signal.slot, signal.calm_below, covers, getattr(signal, hook))


def _key(rule: Rule, zone: tzinfo) -> str:
    """What is counted, leaving out the name, limit and effect. Stored: it must never change."""
    filters = [one.key(zone) if one else None for one in (rule.match, rule.unless)]
    parts = [rule.signal, rule.per, rule.window.key, filters, sorted(rule.outcomes), rule.of]
    return blake2b(json.dumps(parts).encode(), digest_size=8).hexdigest()
