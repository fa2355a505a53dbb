"""Runs that tripped, so that starting a new one is no escape."""

from datetime import tzinfo
from decimal import Decimal

from breaker.engine.clock import NEVER, Instant
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.rules.rule import Rule
from breaker.engine.signals.anomalies import Distinct
from breaker.engine.signals.base import Series
from breaker.engine.signals.step import Step
from breaker.engine.state.actions import Action, Call
from breaker.engine.state.meters import Meter

MOST_COUNTERS = 64  # that a run remembers; one that it forgets counts it again


class TrippedRuns(Distinct):
    """Runs that tripped, leaving out false alarms. A percentage is their share of the window's runs.

    A run's mark notes how many of its trips stand, since each may turn out to be a false alarm.
    """

    family = "loops"
    nouns = ("tripped run", "tripped runs")
    options = frozenset({"min_actions"})

    def __init__(self, rule: Rule, zone: tzinfo) -> None:
        super().__init__(rule, zone)
        if rule.share:
            self.unit, self.nouns = Unit.SHARE, ("of runs tripping", "of runs tripping")

    @classmethod
    def is_judged_at_ask(cls) -> bool:
        return False  # an ask only adds its run to the total

    def item(self, call: Call) -> str | None:
        return call.run

    def on_ask(self, meter: Meter, step: Step) -> None:
        """Count the run among the window's runs. Its own row says when it last was, which costs no query."""
        run = step.rows.get("run")
        if run is None or not self.rule.share:
            return
        key = f"{self.slot} {step.subjects[self.per]}"
        last = run.counted.get(key)
        if last is not None and last > step.rows[self.per].restarted_at:
            if self.window.bucket(last) >= self.window.bucket(step.at):
                return
            meter.base = meter.base.plus(-1, self.window, last, step.now)
        meter.base = meter.base.plus(1, self.window, step.at, step.now)
        others = [(other, at) for other, at in run.counted.items() if other != key]
        run.counted = dict([*others[1 - MOST_COUNTERS :], (key, step.at)])

    def on_run_tripped(self, meter: Meter, step: Step) -> Quantity | None:
        if self.item(step.action) is None:
            return None
        standing = self._standing(step)
        self.count_once(meter, step)
        self.edit_mark(step, self.window.forgets(step.at)).note = str(standing + 1)
        self.on_ask(meter, step)  # its first ask may have been refused
        return self.read(meter, step.now)

    def on_false_alarm(self, meter: Meter, step: Step) -> None:
        seen = self.mark(step)
        if seen is None:
            return
        standing = self._standing(step) - 1
        mark = self.edit_mark(step, seen.keep_until if standing else 0)
        mark.at, mark.note = seen.at, str(standing)
        if not standing:
            meter.tally = meter.tally.plus(-1, self.window, seen.at, step.now)

    def read(self, meter: Meter, now: Instant) -> Quantity:
        tripped = super().read(meter, now)
        if not (tripped and self.rule.share):
            return tripped
        return Decimal(tripped) / max(meter.base.total(self.window, now), tripped)

    def has_enough(self, rule: Rule, meter: Meter, now: Instant) -> bool:
        return not rule.share or meter.base.total(self.window, now) >= rule.min_actions

    def clears_at(self, meter: Meter, observed: Quantity, limit: Quantity, now: Instant) -> Instant:
        if not self.rule.share:
            return super().clears_at(meter, observed, limit, now)
        live = meter.base.live(self.window, now)
        return self.window.leaves(live[0][0]) if live else NEVER

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        if not self.rule.share:
            return f"had {observed:,} of its runs trip{self.within}"
        share = self.unit.show(observed)
        return f"had {meter.tally.sum:,} of {meter.base.sum:,} runs trip{self.within} ({share})"

    def series(self, meter: Meter, now: Instant) -> Series:
        if not self.rule.share:
            return super().series(meter, now)
        runs = max(meter.base.total(self.window, now), 1)
        return tuple((at, round(Decimal(tripped) / runs, 4)) for at, tripped in super().series(meter, now))

    def _standing(self, step: Step) -> int:
        seen = self.mark(step)
        return int(seen.note or 1) if seen else 0
