"""How much an agent does, and for how long."""

from decimal import Decimal

from breaker.engine.clock import SECOND
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.signals.base import Level, Signal
from breaker.engine.signals.step import Step
from breaker.engine.state import waits
from breaker.engine.state.actions import Action
from breaker.engine.state.meters import Meter
from breaker.engine.state.subjects import Subject


class Actions(Signal):
    """Actions that were let through or reported."""

    family = "volume"
    nouns = ("action", "actions")
    windows = Signal.windows | {"action"}

    def on_ask(self, meter: Meter, step: Step) -> Quantity:
        return 1 if self.window.kind == "action" else self.add(meter, step)

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        if observed == 1:
            return f"tried a call of {action.action}"
        which = "" if self.covers_all else f" such as {action.action}"
        return f"tried {self.counted(observed)}{which}{self.within}"


class Duration(Level):
    """The time since the run's first action, without the time for which Breaker had stopped or held it."""

    family = "volume"
    nouns = ("of running time", "of running time")
    unit = Unit.SECONDS

    def on_ask(self, meter: Meter, step: Step) -> Quantity | None:
        if "run" not in step.subjects:
            return None
        run = step.rows["run"]
        self._gather_waits(run, step)
        began = max(run.first_at, step.rows[self.per].restarted_at)
        waited = sum(end - start for start, end in waits.between(run.waits, began, step.at))
        meter.latest = Decimal(max(step.at - began - waited, 0)) / SECOND
        return meter.latest

    def _gather_waits(self, run: Subject, step: Step) -> None:
        """Add the stretches since the run's last action in which this one would have been refused."""
        found = [run.held] if run.held else []
        for per, subject in step.rows.items():
            found += step.editor.rows.released_kills(step.subjects[per])
            found += subject.waits if subject is not run else ()
        if found := waits.between(found, max(run.asked_at, run.first_at), step.at):
            run.waits = waits.merged([*run.waits, *found])
        run.asked_at, run.held = max(run.asked_at, step.at), None

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        where = "" if self.per == "run" else f" on run {action.run}"
        return f"has been working{where} for {self.unit.show(observed)}"


class Context(Level):
    """The share of the model's context window that is in use."""

    family = "volume"
    nouns = ("of the context window", "of the context window")
    unit = Unit.SHARE

    def on_ask(self, meter: Meter, step: Step) -> Quantity | None:
        if step.action.context is not None:
            meter.latest = step.action.context
        return step.action.context

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        return f"filled {self.unit.show(observed)} of the model's context window"
