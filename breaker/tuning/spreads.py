"""How each rule's signal, and each run's size, is distributed over a replay."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from decimal import ROUND_CEILING, Context, Decimal
from itertools import accumulate

from msgspec import Struct, field

from breaker.engine.clock import SECOND, Instant
from breaker.engine.quantities import Quantity
from breaker.engine.signals import Budget, Signal
from breaker.engine.state.actions import Action
from breaker.engine.state.meters import Meter
from breaker.store.codec import Codec
from breaker.tuning.replay import Replay, Work
from breaker.tuning.scratch import Scratch

_bucket = Context(prec=3, rounding=ROUND_CEILING).create_decimal


class Spread(Struct, frozen=True):
    count: int
    p50: Decimal
    p99: Decimal
    maximum: Decimal


class Spreads(Struct, frozen=True):
    rules: dict[str, Spread]
    runs: dict[str, Spread]  # of "steps", "cost" and "seconds"; empty if no action had a run


class Histogram:
    """Values in buckets of three digits, so its size does not grow with their number."""

    def __init__(self) -> None:
        self._counts: Counter[Decimal] = Counter()
        self._highest: dict[Decimal, Quantity] = {}

    def add(self, value: Quantity) -> None:
        bucket = _bucket(value)
        self._counts[bucket] += 1
        self._highest[bucket] = max(self._highest.get(bucket, value), value)

    def spread(self) -> Spread:
        """Each figure really occurred, and is at most 1% above the value of that rank."""
        buckets = sorted(self._counts)
        ranks = list(accumulate(self._counts[bucket] for bucket in buckets))
        places = (bisect_left(ranks, math.ceil(ranks[-1] * percent / 100)) for percent in (50, 99, 100))
        return Spread(ranks[-1], *(Decimal(self._highest[buckets[place]]) for place in places))


class Run(Struct):
    first_at: Instant
    last_at: Instant = 0
    work: Work = field(default_factory=Work)
    peaks: dict[str, Quantity] = {}  # by rule


class Collector:
    """Takes a reading at every action that a rule covers. For a rule per run, only each run's peak counts."""

    def __init__(self, replay: Replay, scratch: Scratch) -> None:
        self._replay = replay
        self._scratch = scratch
        self._runs = scratch.table("runs", Codec(Run))
        self._rules: dict[str, Histogram] = defaultdict(Histogram)

    def note(self, action: Action) -> None:
        run = None
        if action.run:
            run = self._runs[action.run] = self._runs[action.run] or Run(action.at)
            run.last_at = action.at
            run.work.add(action)
        subjects = action.subjects()
        for signal in self._replay.policy.signals:
            if signal.per not in subjects or not signal.covers(action):
                continue
            for rule, value in self._readings(signal, subjects[signal.per], action):
                if run and signal.per == "run":
                    run.peaks[rule] = max(run.peaks.get(rule, 0), value)
                else:
                    self._rules[rule].add(value)

    def finish(self) -> Spreads:
        sizes: dict[str, Histogram] = defaultdict(Histogram)
        for run in self._scratch.all_of("runs"):
            sizes["steps"].add(run.work.actions)
            sizes["cost"].add(run.work.cost)
            sizes["seconds"].add(Decimal(run.last_at - run.first_at) / SECOND)
            for rule, peak in run.peaks.items():
                self._rules[rule].add(peak)
        return Spreads(
            {name: values.spread() for name, values in self._rules.items()},
            {name: values.spread() for name, values in sizes.items()},
        )

    def _readings(self, signal: Signal, name: str, action: Action) -> list[tuple[str, Quantity]]:
        subject, now = self._replay.rows.subjects[name], self._replay.now
        meter = (subject and subject.meters.get(signal.slot)) or Meter()
        if isinstance(signal, Budget) and signal.per_action:
            value = signal.quantity(action)
        else:
            value = signal.read(meter, now)
        return [(rule.name, value) for rule in signal.rules if signal.has_enough(rule, meter, now)]
