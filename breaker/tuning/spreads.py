"""How each rule's signal, and each run's size, is distributed over a replay."""

import math
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

from msgspec import Struct

from breaker.engine.actions import Action
from breaker.engine.clock import SECOND, Instant
from breaker.engine.meters import Meter
from breaker.engine.quantities import Quantity
from breaker.engine.signals import Budget, Signal
from breaker.tuning.replay import Replay, Work


class Spread(Struct, frozen=True):
    count: int
    p50: Decimal
    p99: Decimal
    maximum: Decimal

    @classmethod
    def of(cls, values: Iterable[Quantity]) -> "Spread":
        """By nearest rank, so that each figure is one that really occurred."""
        ordered = sorted(values)
        p50, p99, top = (ordered[math.ceil(len(ordered) * rank / 100) - 1] for rank in (50, 99, 100))
        return cls(len(ordered), Decimal(p50), Decimal(p99), Decimal(top))


class Spreads(Struct, frozen=True):
    rules: dict[str, Spread]
    runs: dict[str, Spread]  # of "steps", "cost" and "seconds"; empty if no action had a run


class Collector:
    """Takes a reading at every action that a rule covers. For a rule per run, only each run's peak counts."""

    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._readings: dict[str, dict[str, Quantity]] = defaultdict(dict)
        self._runs: dict[str, tuple[Work, Instant, Instant]] = {}

    def note(self, action: Action) -> None:
        subjects = action.subjects()
        for signal in self._replay.policy.signals:
            if signal.per in subjects and signal.covers(action):
                self._read(signal, subjects[signal.per], action)
        if action.run:
            work, first_at, _ = self._runs.get(action.run) or (Work(), action.at, action.at)
            work.add(action)
            self._runs[action.run] = (work, first_at, action.at)

    def spreads(self) -> Spreads:
        runs = self._runs.values()
        sizes: dict[str, list[Quantity]] = {
            "steps": [work.actions for work, _, _ in runs],
            "cost": [work.cost for work, _, _ in runs],
            "seconds": [Decimal(last - first) / SECOND for _, first, last in runs],
        }
        return Spreads(
            {name: Spread.of(values.values()) for name, values in self._readings.items()},
            {name: Spread.of(values) for name, values in sizes.items() if values},
        )

    def _read(self, signal: Signal, name: str, action: Action) -> None:
        subject, now = self._replay.rows.subjects[name], self._replay.now
        meter = (subject and subject.meters.get(signal.slot)) or Meter()
        if isinstance(signal, Budget) and signal.per_action:
            value = signal.quantity(action)
        else:
            value = signal.read(meter, now)
        key = name if signal.per == "run" else action.id
        for rule in signal.rules:
            if signal.has_enough(rule, meter, now):
                readings = self._readings[rule.name]
                readings[key] = max(readings.get(key, 0), value)
