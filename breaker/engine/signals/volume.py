"""How much an agent does, and for how long."""

from decimal import Decimal

from breaker.engine.clock import SECOND
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.signals.base import Level, Signal
from breaker.engine.signals.step import Step
from breaker.engine.state.actions import Action
from breaker.engine.state.meters import Meter


class Actions(Signal):
    """Actions that were let through or reported."""

    family = "volume"
    nouns = ("action", "actions")
    windows = Signal.windows | {"action"}

    def on_ask(self, meter: Meter, step: Step) -> Quantity:
        return 1 if self.window.kind == "action" else self.add(meter, step)


class Duration(Level):
    """The time since the run's first action."""

    family = "volume"
    nouns = ("of running time", "of running time")
    unit = Unit.SECONDS

    def on_ask(self, meter: Meter, step: Step) -> Quantity | None:
        if "run" not in step.subjects:
            return None
        began = max(step.rows["run"].first_at, step.rows[self.per].restarted_at)
        meter.latest = Decimal(max(step.at - began, 0)) / SECOND
        return meter.latest

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        return f"a run last {self.unit.show(observed)}"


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
        return f"{self.unit.show(observed)} of the context window in use"
