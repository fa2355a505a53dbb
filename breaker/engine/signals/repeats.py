"""Recent steps that brought nothing new."""

from decimal import Decimal

import msgspec

from breaker.engine.clock import NEVER, SECOND, Instant
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.signals.base import Series, Signal
from breaker.engine.signals.repeats_score import Move, Trace, explain, remember, score
from breaker.engine.signals.step import Step
from breaker.engine.state.actions import Action
from breaker.engine.state.meters import Meter


class Memory(msgspec.Struct, array_like=True, tag=1):  # the tag is the stored format's number
    """Model calls are scored apart, so that a fresh thought between two tool calls hides no loop."""

    tools: list[Trace] = []
    models: list[Trace] = []


_decode = msgspec.json.Decoder(Memory).decode


class Repeats(Signal):
    """A score of how stale the subject's last steps are. The meter keeps them as one JSON text."""

    family = "loops"
    nouns = ("on the loop score", "on the loop score")
    unit = Unit.AMOUNT

    def on_report(self, meter: Meter, step: Step) -> Quantity | None:
        action = step.action
        answer = action.error or action.result
        if action.args is None and answer is None and action.outcome != "empty":
            return None
        memory = self._recall(meter, step.now)
        at_seconds = step.at / SECOND
        lane, other = memory.tools, memory.models
        latest = max(lane[-1].at_seconds if lane else 0, other[-1].at_seconds if other else 0)
        if action.kind == "model":
            lane, other = other, lane
        scope = f"{action.agent}\n{action.target}"
        move = Move(at_seconds, action.action, scope, action.outcome or "ok", action.args, answer)
        remember(lane, move, idle_seconds=at_seconds - latest)
        meter.memory = msgspec.Raw(msgspec.json.encode(memory))
        reading = score(lane)
        meter.latest = _exact(max(reading, score(other)) if other else reading)
        return _exact(reading)

    def read(self, meter: Meter, now: Instant) -> Quantity:
        return _exact(score(_stalest(self._recall(meter, now)))) if meter.latest else 0

    def clears_at(self, meter: Meter, observed: Quantity, limit: Quantity, now: Instant) -> Instant:
        lane = _stalest(self._recall(meter, now))
        for index, trace in enumerate(lane):
            if score(lane[index + 1 :]) <= limit:
                return self.window.forgets(int(trace.at_seconds * SECOND))
        return NEVER

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        lane = _stalest(_decode(meter.memory)) if meter.memory else []
        return f"a loop score of {self.unit.show(round(Decimal(observed), 2))} ({explain(lane)})"

    def series(self, meter: Meter, now: Instant) -> Series:
        lane = _stalest(self._recall(meter, now))
        return tuple(
            (int(trace.at_seconds * SECOND), _exact(score(lane[:count])))
            for count, trace in enumerate(lane, 1)
        )

    def _recall(self, meter: Meter, now: Instant) -> Memory:
        memory = _decode(meter.memory) if meter.memory else Memory()
        earliest = self.window.starts(self.window.oldest(now)) / SECOND
        for lane in (memory.tools, memory.models):
            while lane and lane[0].at_seconds < earliest:
                del lane[0]
        return memory


def _stalest(memory: Memory) -> list[Trace]:
    return max(memory.tools, memory.models, key=score)


def _exact(value: float) -> Quantity:
    return Decimal(str(value)) if value else 0
