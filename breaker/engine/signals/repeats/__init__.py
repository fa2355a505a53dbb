"""Recent steps that brought nothing new."""

from decimal import Decimal

import msgspec

from breaker.engine.clock import NEVER, SECOND, Instant
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.sentences import who
from breaker.engine.signals.base import Series, Signal
from breaker.engine.signals.repeats import hints
from breaker.engine.signals.repeats.explaining import explain, main_step
from breaker.engine.signals.repeats.findings import PHRASES, WEIGHTS, Finding, Trace, score
from breaker.engine.signals.repeats.judging import SKETCHED_STEPS, judge, weigh
from breaker.engine.signals.repeats.moves import Move, checksum
from breaker.engine.signals.repeats.novelty import Novelty
from breaker.engine.signals.step import Step
from breaker.engine.state.actions import Action
from breaker.engine.state.meters import Meter
from breaker.engine.state.trips import ScoredStep

MEMORY_STEPS = 24
REST_SECONDS = 45  # A longer silence before a step is a wait, as a `sleep` is.
SLOWEST_MODEL_SECONDS = 150  # When a model call did not ask, the silence includes its own time.


class Memory(msgspec.Struct, array_like=True, tag=1):  # the tag is the stored format's number
    """Model calls are scored apart, so that a fresh thought between two tool calls hides no loop."""

    tools: list[Trace] = []
    models: list[Trace] = []
    tool_novelty: Novelty = msgspec.field(default_factory=Novelty)
    model_novelty: Novelty = msgspec.field(default_factory=Novelty)
    turn: int = 0  # the latest that a step named
    paused_at_seconds: float = 0  # when the subject last slept, or was silent for long
    failed_at: Instant = 0  # when the last failure that counted was reported

    def of_turn(self, lane: list[Trace]) -> list[Trace]:
        return [trace for trace in lane if trace.turn == self.turn] if self.turn else lane

    def stalest(self) -> list[Trace]:
        return max(self.of_turn(self.tools), self.of_turn(self.models), key=score)


_decode = msgspec.json.Decoder(Memory).decode
_encode = msgspec.json.Encoder().encode


class Repeats(Signal):
    """A score of the recent steps that brought nothing new.

    The meter keeps those steps as one JSON text.
    """

    family = "loops"
    nouns = ("point for repeated steps", "points for repeated steps")
    unit = Unit.AMOUNT
    matches_errors = True

    def on_report(self, meter: Meter, step: Step) -> Quantity | None:
        action = step.action
        has_content = action.args or action.error or action.result or action.outcome == "empty"
        if not (has_content and self.counts(action)):
            return None
        memory = self._recall(meter, step.now)
        traces = _remember(memory, action, step.at)
        meter.memory = msgspec.Raw(_encode(memory))
        if traces is None:
            return None
        reading = score(traces)
        other = memory.tools if action.kind == "model" else memory.models
        meter.latest = _exact(max(reading, score(memory.of_turn(other))) if other else reading)
        return _exact(reading)

    def read(self, meter: Meter, now: Instant) -> Quantity:
        return _exact(score(self._recall(meter, now).stalest())) if meter.latest else 0

    def clears_at(self, meter: Meter, observed: Quantity, limit: Quantity, now: Instant) -> Instant:
        lane = self._recall(meter, now).stalest()
        for index, trace in enumerate(lane):
            if score(lane[index + 1 :]) <= limit:
                return self.window.forgets(_instant(trace))
        return NEVER

    def tell(self, subject: str, meter: Meter, observed: Quantity, limit: Quantity, action: Action) -> str:
        """The score means nothing to a reader, so it says what was repeated."""
        lane = _decode(meter.memory).stalest() if meter.memory else []
        step = main_step(lane)
        # A run may have several agents, and a step remembers its own only within the hash of its call.
        if self.per == "run" and step and step.call and step.call == Move(action, 0, 0, 0).trace.call:
            return f"In run {action.run}, {action.agent} {explain(lane)}"
        return f"{who(subject)} {explain(lane)}"

    def series(self, meter: Meter, now: Instant) -> Series:
        return tuple((step.at, step.score) for step in self.scored_steps(meter, now))

    def scored_steps(self, meter: Meter, now: Instant) -> tuple[ScoredStep, ...]:
        lane = self._recall(meter, now).stalest()
        return tuple(
            ScoredStep(_instant(trace), trace.name, PHRASES[trace.finding], _exact(score(lane[:count])))
            for count, trace in enumerate(lane, 1)
        )

    def _recall(self, meter: Meter, now: Instant) -> Memory:
        memory = _decode(meter.memory) if meter.memory else Memory()
        earliest = self.window.starts(self.window.oldest(now)) / SECOND
        for lane, novelty in ((memory.tools, memory.tool_novelty), (memory.models, memory.model_novelty)):
            while lane and lane[0].at_seconds < earliest:
                del lane[0]
                novelty.keep_last(len(lane))
        return memory


def _remember(memory: Memory, action: Action, at: Instant) -> list[Trace] | None:
    """Judge a step and add it to its lane. Returns its turn's steps, or None if it does not count."""
    move = _move(memory, action, at)
    if move is None:
        return None
    is_model = action.kind == "model"
    lane, novelty = (memory.models, memory.model_novelty) if is_model else (memory.tools, memory.tool_novelty)
    traces, trace = memory.of_turn(lane), move.trace
    trace.finding = judge(traces, move)
    trace.weight = weigh(traces, move)
    if novelty.note(traces, move):
        if novelty.is_stuck() and trace.weight < WEIGHTS[Finding.NOTHING_NEW]:
            trace.finding, trace.weight = Finding.NOTHING_NEW, WEIGHTS[Finding.NOTHING_NEW]
        elif trace.finding == Finding.PROGRESS:
            trace.finding, trace.weight = Finding.KNOWN_ANSWER, WEIGHTS[Finding.KNOWN_ANSWER]
    lane.append(trace)
    del lane[:-MEMORY_STEPS]
    if len(lane) > SKETCHED_STEPS:
        lane[-SKETCHED_STEPS - 1].sketch = ""
    return memory.of_turn(lane)


def _move(memory: Memory, action: Action, at: Instant) -> Move | None:
    if action.outcome == "cancelled":
        return None
    if hints.role_of(action.action).pauses or hints.only_sleeps(action.args):
        memory.paused_at_seconds = at / SECOND
        return None
    if action.turn and (turn := checksum(action.turn)) != memory.turn:
        memory.turn, memory.tool_novelty.stretch, memory.model_novelty.stretch = turn, "", ""
    tools, models = memory.tools, memory.models
    latest = max(tools[-1].at_seconds if tools else 0, models[-1].at_seconds if models else 0)
    move = Move(action, at / SECOND, memory.turn, at / SECOND - latest)
    is_model = action.kind == "model"
    silence = action.at / SECOND - latest
    if latest and silence > (SLOWEST_MODEL_SECONDS if is_model and not action.asked else REST_SECONDS):
        memory.paused_at_seconds = action.at / SECOND
    if memory.paused_at_seconds and not hints.clicks(action):
        lane = models if is_model else tools
        same = next((trace for trace in reversed(lane) if trace.call == move.trace.call), None)
        move.paused = same is not None and same.at_seconds < memory.paused_at_seconds
    if move.dead_end:
        if action.asked and action.at < memory.failed_at:
            return None  # it was under way when the last one failed, so it ignored no error
        memory.failed_at = at
    return move if move.trace.call or move.trace.answer else None


def _instant(trace: Trace) -> Instant:
    return round(trace.at_seconds * SECOND)


def _exact(value: float) -> Quantity:
    return Decimal(str(value)) if value else 0
