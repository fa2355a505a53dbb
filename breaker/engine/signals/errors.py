"""Actions that failed."""

from decimal import Decimal

from breaker.engine.clock import NEVER, Instant
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.rules.rule import Rule
from breaker.engine.signals.base import Series, Signal
from breaker.engine.signals.step import Step
from breaker.engine.state.actions import Action
from breaker.engine.state.meters import Meter


class Errors(Signal):
    """Reported actions that failed."""

    family = "errors"
    nouns = ("failed action", "failed actions")
    options = frozenset({"outcomes"})

    def on_report(self, meter: Meter, step: Step) -> Quantity | None:
        return self.add(meter, step) if step.action.outcome in self.rule.outcomes else None


class ErrorRate(Signal):
    """The share of reported actions that failed. One that was cancelled says nothing either way."""

    family = "errors"
    nouns = ("of actions failing", "of actions failing")
    unit = Unit.SHARE
    options = frozenset({"outcomes", "min_actions"})

    def on_report(self, meter: Meter, step: Step) -> Quantity | None:
        if step.action.outcome in self.rule.outcomes:
            self.add(meter, step)
        elif step.action.outcome == "cancelled":
            return None
        meter.base = meter.base.plus(1, self.window, step.at, step.now)
        failed = meter.tally.total(self.window, step.now)
        return Decimal(failed) / meter.base.sum if failed else 0

    def read(self, meter: Meter, now: Instant) -> Quantity:
        failed = meter.tally.total(self.window, now)
        return Decimal(failed) / meter.base.total(self.window, now) if failed else 0

    def has_enough(self, rule: Rule, meter: Meter, now: Instant) -> bool:
        return meter.base.total(self.window, now) >= rule.min_actions

    def clears_at(self, meter: Meter, observed: Quantity, limit: Quantity, now: Instant) -> Instant:
        """The earliest that the rate can change."""
        live = meter.base.live(self.window, now)
        return self.window.leaves(live[0][0]) if live else NEVER

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        total = meter.base.sum
        failed = round(observed * total)
        return f"{failed} of {total} actions fail {self.window.phrase} ({self.unit.show(observed)})"

    def series(self, meter: Meter, now: Instant) -> Series:
        points = []
        failures = meter.tally.buckets()
        failed: Quantity = 0
        total: Quantity = 0
        for bucket, count in meter.base.live(self.window, now):
            failed += failures.get(bucket, 0)
            total += count
            points.append((self.window.starts(bucket), round(Decimal(failed) / total, 4)))
        return tuple(points) if self.window.kind == "sliding" else ()
