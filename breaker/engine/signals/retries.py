"""Doing again what has just failed, or handing a task over the same way again."""

from datetime import tzinfo

from msgspec.structs import replace

from breaker.engine.clock import DAY, NEVER, Instant
from breaker.engine.quantities import Quantity
from breaker.engine.rules.rule import Rule
from breaker.engine.sentences import times
from breaker.engine.signals.base import Signal
from breaker.engine.signals.step import Step
from breaker.engine.state.actions import Action, Call
from breaker.engine.state.meters import Mark, Meter
from breaker.engine.state.tally import EMPTY

SHORTEST_MEMORY = DAY
LONGEST_MEMORY = 32 * DAY


class Retries(Signal):
    """Actions with `attempt` above 1, or with the name and `args` of one that last failed, in any run.

    A mark notes the call's error.
    """

    family = "loops"
    nouns = ("retry", "retries")

    def __init__(self, rule: Rule, zone: tzinfo) -> None:
        super().__init__(rule, zone)
        if rule.per == "run":
            self.marks_per = "agent"  # a retry under a new run id is still a retry

    def item(self, call: Call) -> str | None:
        return f"{call.action}\n{call.args.intent}" if call.args else None

    def on_ask(self, meter: Meter, step: Step) -> Quantity | None:
        return self.add(meter, step) if self.is_retry(step) else None

    def on_report(self, meter: Meter, step: Step) -> None:
        action = step.action
        if action.outcome == "cancelled" or self.item(action) is None:
            return
        if action.failed:
            said = action.error or action.result
            self.note_failure(meter, self.edit_mark(step, self.keep_until(step)), said.shape if said else "")
        elif self.mark(step):
            self.edit_mark(step, keep_until=0)
            meter.latest = None

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        return f"retried {times(observed)}{self.within}, most recently {action.action}"

    def note_failure(self, meter: Meter, mark: Mark, error: str) -> None:
        mark.note = error

    def is_retry(self, step: Step) -> bool:
        if step.action.attempt > 1:
            return True
        mark = self.mark(step) if step.action.args else None
        return mark is not None and mark.note is not None

    def keep_until(self, step: Step) -> Instant:
        forgets = self.window.forgets(step.now)
        if forgets == NEVER:
            return step.now + LONGEST_MEMORY
        return max(forgets, step.now + SHORTEST_MEMORY)


class RetryStreak(Retries):
    """Retries in a row of one call, with the same error. Other calls in between do not end the streak.

    The meter mirrors the latest streak.
    """

    nouns = ("retry in a row", "retries in a row")

    def item(self, call: Call) -> str | None:
        if call.args is None and call.attempt > 1:
            return call.action
        return super().item(call)

    def on_ask(self, meter: Meter, step: Step) -> Quantity | None:
        if not self.is_retry(step):
            return None
        mark = self.edit_mark(step, self.keep_until(step))
        meter.tally = mark.tally = mark.tally.plus(1, self.window, step.at, step.now)
        meter.latest = mark.tally.sum
        return meter.latest

    def on_report(self, meter: Meter, step: Step) -> None:
        action = step.action
        if action.args is None and action.attempt == 1 and meter.tally.total(self.window, step.now):
            # A first attempt with no args has no item, to spare a look-up, yet it can end its name's streak.
            step = Step(step.editor, replace(action, attempt=2), step.at, step.subjects)
        super().on_report(meter, step)

    def note_failure(self, meter: Meter, mark: Mark, error: str) -> None:
        if mark.note is not None and mark.note != error:
            mark.tally = EMPTY
            meter.latest = None
        mark.note = error

    def read(self, meter: Meter, now: Instant) -> Quantity:
        return super().read(meter, now) if meter.latest else 0

    def clears_at(self, meter: Meter, observed: Quantity, limit: Quantity, now: Instant) -> Instant:
        return self.window.forgets(now) if limit >= 1 else NEVER

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        return f"retried {action.action} {times(observed)}{'' if observed == 1 else ' in a row'}"


class Reentries(Signal):
    """Hand-offs from one agent to another that their run has already made in this turn."""

    family = "loops"
    nouns = ("repeated hand-off", "repeated hand-offs")

    def item(self, call: Call) -> str | None:
        if call.kind != "handoff" or not call.run or not call.target:
            return None
        edge = f"{call.run}\n{call.agent}\n{call.target}"
        return f"{edge}\n{call.turn}" if call.turn else edge

    def on_ask(self, meter: Meter, step: Step) -> Quantity | None:
        if self.item(step.action) is None:
            return None
        taken = self.mark(step) is not None
        self.edit_mark(step, step.now + LONGEST_MEMORY)
        return self.add(meter, step) if taken else None

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        last = f"most recently from {action.agent} to {action.target}"
        return f"repeated a hand-off {times(observed)}{self.within}, {last}"
