"""Behaviour that is out of the ordinary."""

from decimal import Decimal

from breaker.engine.clock import DAY, HOUR, Instant
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.signals.base import Series, Signal
from breaker.engine.signals.step import Step
from breaker.engine.state.actions import Action, Call
from breaker.engine.state.meters import Meter
from breaker.engine.state.tally import Tally
from breaker.engine.state.windows import BUCKETS, Sliding

LEARNING_TIME = DAY


class Anomalies(Signal):
    """Anomalies that agents or outside detectors report."""

    family = "anomalies"
    nouns = ("anomaly", "anomalies")

    def on_anomaly(self, meter: Meter, step: Step) -> Quantity:
        return self.add(meter, step)

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        seen = f"had {self.counted(observed)} reported{self.within}"
        return f'{seen}, the last "{action.anomaly}"' if action.anomaly else seen


class Distinct(Signal):
    """Counts each item once, in the bucket where it was last seen."""

    def count_once(self, meter: Meter, step: Step) -> Quantity | None:
        if self.item(step.action) is None:
            return None
        seen = self.mark(step)
        if seen and self.window.bucket(seen.at) >= self.window.bucket(step.at):
            return self.read(meter, step.now)
        if seen:
            meter.tally = meter.tally.plus(-1, self.window, seen.at, step.now)
        self.edit_mark(step, self.window.forgets(step.at))
        return self.add(meter, step)


class Targets(Distinct):
    """The number of different targets used."""

    family = "anomalies"
    nouns = ("target", "different targets")

    def item(self, call: Call) -> str | None:
        return call.target

    def on_ask(self, meter: Meter, step: Step) -> Quantity | None:
        return self.count_once(meter, step)

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        return f"tried to reach {self.counted(observed)}{self.within}"


class NewTargets(Signal):
    """Targets that the subject has not used in 30 days."""

    family = "anomalies"
    nouns = ("new target", "new targets")
    learns = True
    MEMORY = 30 * DAY

    def item(self, call: Call) -> str | None:
        return call.target

    def on_ask(self, meter: Meter, step: Step) -> Quantity | None:
        meter.since = min(meter.since or step.at, step.at)
        if step.action.target is None:
            return None
        known = self.mark(step)
        if known is None or known.at < step.at - HOUR:  # an hour's slack saves a write on most actions
            self.edit_mark(step, step.at + self.MEMORY + HOUR)
        if known or step.at < meter.since + LEARNING_TIME:
            return None
        return self.add(meter, step)

    def restart(self, meter: Meter, now: Instant) -> Meter:
        return Meter(since=meter.since)

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        return f"tried to reach {self.counted(observed)}{self.within}, the last {action.target}"


class Surge(Signal):
    """Actions or spend as a multiple of the busiest earlier window in seven days.

    `peaks` holds the highest totals by when they were reached: finely while they overlap the current
    window, which must not be compared with itself, and coarsely once they are history. Reports that
    come too late for the current window are summed in `base`, to find the peaks of their own time.
    """

    family = "anomalies"
    nouns = ("the busiest earlier window", "the busiest earlier window")
    unit = Unit.TIMES
    options = frozenset({"of"})
    windows = frozenset({"sliding"})
    window: Sliding
    MEMORY = 7 * DAY
    COARSE = 6 * HOUR

    def on_ask(self, meter: Meter, step: Step) -> Quantity | None:
        meter.since = min(meter.since or step.at, step.at)
        if self._is_history(step):
            self._count_history(meter, step, 1 if self.rule.of == "actions" else step.action.cost)
            return None
        if self.rule.of == "actions":
            return self._multiple(meter, self._count(meter, step, 1), step.now)
        total = meter.tally.total(self.window, step.now) + step.action.cost
        return self._multiple(meter, total, step.now)

    def on_report(self, meter: Meter, step: Step) -> None:
        if self.rule.of == "spend" and step.action.cost and not self._is_history(step):
            self._count(meter, step, step.action.cost)

    def read(self, meter: Meter, now: Instant) -> Quantity:
        return self._multiple(meter, meter.tally.total(self.window, now), now) or 0

    def restart(self, meter: Meter, now: Instant) -> Meter:
        return Meter(since=meter.since, peaks=meter.peaks)

    def clears_at(self, meter: Meter, observed: Quantity, limit: Quantity, now: Instant) -> Instant:
        return meter.tally.sheds((observed - limit) * self._busiest(meter, now), self.window, now)

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        verb = "did" if self.rule.of == "actions" else "spent"
        return f"{verb} {self.unit.show(observed)} as much{self.within} as at its busiest in the past week"

    def series(self, meter: Meter, now: Instant) -> Series:
        busiest = self._busiest(meter, now)
        return tuple((at, round(Decimal(total) / busiest, 4)) for at, total in super().series(meter, now))

    def _count(self, meter: Meter, step: Step, amount: Quantity) -> Quantity:
        total = self.add(meter, step, amount)
        fine = self.window.width * 6
        until = step.now - step.now % fine + fine
        peaks = meter.peaks or {}
        peaks = dict(peaks) if until in peaks else self._coarsened(peaks, step.now)
        peaks[until] = max(peaks.get(until, 0), total)
        meter.peaks = peaks
        return total

    def _is_history(self, step: Step) -> bool:
        return step.at < step.now and self.window.forgets(step.at) <= step.now

    def _count_history(self, meter: Meter, step: Step, amount: Quantity) -> None:
        """A backlog may come oldest or newest first, so the windows on both sides are looked at."""
        if step.at <= step.now - self.MEMORY:
            return
        here = self.window.bucket(step.at)
        near = {
            bucket: value for bucket, value in meter.base.buckets().items() if abs(bucket - here) <= BUCKETS
        }
        near[here] = near.get(here, 0) + amount
        meter.base = Tally.of(near)
        before = sum(value for bucket, value in near.items() if bucket <= here)
        after = meter.base.sum - before + near[here]
        peaks, period = meter.peaks or {}, step.at - step.at % self.COARSE
        meter.peaks = self._coarsened({**peaks, period: max(peaks.get(period, 0), before, after)}, step.now)

    def _coarsened(self, peaks: dict[Instant, Quantity], now: Instant) -> dict[Instant, Quantity]:
        kept: dict[Instant, Quantity] = {}
        for at, peak in peaks.items():
            if at > now - self.MEMORY - self.COARSE:
                key = at - at % self.COARSE if at <= now - self.window.length else at
                kept[key] = max(kept.get(key, 0), peak)
        return kept

    def _busiest(self, meter: Meter, now: Instant) -> Quantity:
        earliest, latest = now - self.MEMORY - self.COARSE, now - self.window.length
        return max((peak for at, peak in (meter.peaks or {}).items() if earliest < at <= latest), default=0)

    def _multiple(self, meter: Meter, total: Quantity, now: Instant) -> Quantity | None:
        if now < meter.since + LEARNING_TIME:
            return None
        busiest = self._busiest(meter, now)
        return Decimal(total) / busiest if busiest else None
