"""A job that fails in the same way, run after run, and gets nothing else done."""

import msgspec

from breaker.engine.clock import MINUTE, NEVER, Instant
from breaker.engine.quantities import Quantity
from breaker.engine.sentences import times
from breaker.engine.signals.base import Signal
from breaker.engine.signals.repeats import hints
from breaker.engine.signals.repeats.moves import checksum
from breaker.engine.signals.step import Step
from breaker.engine.state.actions import Action
from breaker.engine.state.meters import NO_MEMORY, Meter

MOST_STREAKS = 8
# Other arguments, or a provider's outage, count no more often than this: such failures end by themselves.
SPACING = 40 * MINUTE


class Streak(msgspec.Struct, array_like=True, gc=False):
    """One action's failures with one error. `error`, `call` and the runs are hashes."""

    name: str
    is_model: bool
    error: int
    call: int
    count: int
    at: Instant  # of the last failure that counted
    failed_run: int
    next_run: int = 0  # has succeeded at something since, and may be on its way to the same failure


_decode = msgspec.json.Decoder(list[Streak]).decode
_encode = msgspec.json.Encoder().encode


class FailureStreak(Signal):
    """Runs in a row in which one action failed with the same error.

    A success of its kind, tool or model, ends a streak, unless it only leads up to the next failure.
    """

    family = "loops"
    nouns = ("same failure in a row", "same failures in a row")
    matches_errors = True

    def on_report(self, meter: Meter, step: Step) -> Quantity | None:
        action = step.action
        if action.outcome == "cancelled" or not (action.failed or meter.memory):
            return None
        streaks = self._recall(meter, step.now)
        run = checksum(action.run) if action.run else 0
        count = None
        if not action.failed:
            streaks = [streak for streak in streaks if _survives(streak, action, run)]
        elif self.counts(action):
            count = _add(streaks, step, run)
        meter.memory = msgspec.Raw(_encode(streaks[-MOST_STREAKS:])) if streaks else NO_MEMORY
        return count

    def read(self, meter: Meter, now: Instant) -> Quantity:
        return max((streak.count for streak in self._recall(meter, now)), default=0)

    def clears_at(self, meter: Meter, observed: Quantity, limit: Quantity, now: Instant) -> Instant:
        over = (streak.at for streak in self._recall(meter, now) if streak.count > limit)
        return max(map(self.window.forgets, over), default=NEVER)

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        streaks = _decode(meter.memory) if meter.memory else []
        name = max(streaks, key=lambda streak: streak.count).name if streaks else action.action
        return f"had {name} fail in the same way {times(observed)} running, with nothing else achieved"

    def _recall(self, meter: Meter, now: Instant) -> list[Streak]:
        streaks = _decode(meter.memory) if meter.memory else []
        return [streak for streak in streaks if now < self.window.forgets(streak.at)]


def _survives(streak: Streak, success: Action, run: int) -> bool:
    if streak.is_model != (success.kind == "model"):
        return True
    if run == streak.failed_run or streak.next_run not in (0, run) or _call(success) == streak.call:
        return False
    streak.next_run = run
    return True


def _add(streaks: list[Streak], step: Step, run: int) -> int:
    action = step.action
    said, call = action.error or action.result, _call(action)
    error = checksum(f"{action.action}\n{action.target}\n{said.shape if said else ''}")
    streak = next((streak for streak in streaks if streak.error == error), None)
    if streak:
        streaks.remove(streak)
    if streak is None or streak.next_run not in (0, run):
        streak = Streak(action.action, action.kind == "model", error, call, 1, step.at, run)
    elif step.at >= streak.at + SPACING or _is_fresh_attempt(streak, step, call):
        streak.count, streak.at = streak.count + 1, step.at
    streak.call, streak.failed_run, streak.next_run = call, run, 0
    streaks.append(streak)
    return streak.count


def _is_fresh_attempt(streak: Streak, step: Step, call: int) -> bool:
    """The same call, by a run that began after the last failure. `repeats` watches what one run does."""
    action = step.action
    began = step.rows["run"].first_at if action.run else action.at
    return (
        action.args is not None and call == streak.call and began > streak.at and not hints.is_outage(action)
    )


def _call(action: Action) -> int:
    args = action.args
    return checksum(f"{action.action}\n{action.target}\n{(args.core or args.intent) if args else ''}")
