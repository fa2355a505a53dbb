"""The table of signals."""

from datetime import UTC

from breaker.engine.quantities import Unit
from breaker.engine.rules.rule import Rule
from breaker.engine.signals.anomalies import Anomalies, NewTargets, Surge, Targets
from breaker.engine.signals.base import Signal
from breaker.engine.signals.budgets import Amount, Budget, Spend, Tokens
from breaker.engine.signals.errors import ErrorRate, Errors
from breaker.engine.signals.failure_streak import FailureStreak
from breaker.engine.signals.repeats import Repeats
from breaker.engine.signals.retries import Reentries, Retries, RetryStreak
from breaker.engine.signals.tripped_runs import TrippedRuns
from breaker.engine.signals.volume import Actions, Context, Duration

__all__ = ["SIGNALS", "SIGNAL_LABELS", "Budget", "Signal", "signal_named", "unit_of"]

SIGNALS: dict[str, type[Signal]] = {
    "spend": Spend,
    "tokens": Tokens,
    "amounts.NAME": Amount,
    "actions": Actions,
    "duration": Duration,
    "context": Context,
    "errors": Errors,
    "error_rate": ErrorRate,
    "retries": Retries,
    "retry_streak": RetryStreak,
    "failure_streak": FailureStreak,
    "repeats": Repeats,
    "reentries": Reentries,
    "tripped_runs": TrippedRuns,
    "anomalies": Anomalies,
    "targets": Targets,
    "new_targets": NewTargets,
    "surge": Surge,
}
_LABELS = {
    "spend": "Money spent",
    "amounts.NAME": "An amount, such as a refund",
    "duration": "Running time",
    "context": "Share of the context window",
    "errors": "Failed actions",
    "error_rate": "Share of actions that fail",
    "retry_streak": "Retries in a row",
    "failure_streak": "Runs in a row that fail alike",
    "repeats": "Repeated steps",
    "reentries": "Repeated hand-offs",
    "tripped_runs": "Runs that were stopped",
    "targets": "Different targets",
    "surge": "Surge over the usual",
}
SIGNAL_LABELS = {name: _LABELS.get(name) or name.replace("_", " ").capitalize() for name in SIGNALS}


def signal_named(name: str) -> type[Signal]:
    return SIGNALS["amounts.NAME" if name.startswith("amounts.") else name]


def unit_of(rule: Rule) -> Unit:
    return signal_named(rule.signal)(rule, UTC).unit
