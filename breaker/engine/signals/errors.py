"""Actions that failed."""

from decimal import Decimal

from breaker.engine.clock import NEVER, Instant
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.rules.rule import Rule
from breaker.engine.signals.base import Series, Signal
from breaker.engine.signals.step import Step
from breaker.engine.state.actions import Action
from breaker.engine.state.meters import Meter


class Failures(Signal):
    """With `parallel: once`, the meter's `since` is when the last failure that counted was reported."""

    family = "errors"
    matches_errors = True

    def is_failure(self, action: Action) -> bool:
        return action.outcome in self.rule.outcomes and self.counts(action)

    def count_failure(self, meter: Meter, step: Step) -> Quantity | None:
        """None for one that was already under way when the last one failed."""
        if self.rule.parallel == "once":
            if step.action.asked and step.action.at < meter.since:
                return None
            meter.since = step.at
        return self.add(meter, step)


class Errors(Failures):
    """Reported actions that failed."""

    nouns = ("failed action", "failed actions")
    options = frozenset({"outcomes", "parallel"})

    def on_report(self, meter: Meter, step: Step) -> Quantity | None:
        return self.count_failure(meter, step) if self.is_failure(step.action) else None

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        return f"had {observed:,} action{'' if observed == 1 else 's'} fail{self.within}"


class ErrorRate(Failures):
    """The share of reported actions that failed. One that was cancelled says nothing either way."""

    nouns = ("of actions failing", "of actions failing")
    unit = Unit.SHARE
    options = frozenset({"outcomes", "parallel", "min_actions"})

    def on_report(self, meter: Meter, step: Step) -> Quantity | None:
        if self.is_failure(step.action):
            if self.count_failure(meter, step) is None:
                return None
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
        return f"had {failed:,} of {total:,} actions fail{self.within} ({self.unit.show(observed)})"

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
