"""Put an agent behind Breaker: ask before acting, report afterwards, stop when told."""

from .action import Action, ActionOptions
from .asking import NearLimit
from .client import Breaker
from .errors import BreakerError, Capped, Rejected, RunStopped, Stopped, TimedOut
from .run import Run, current_run

__all__ = [
    "Action",
    "ActionOptions",
    "Breaker",
    "BreakerError",
    "Capped",
    "NearLimit",
    "Rejected",
    "Run",
    "RunStopped",
    "Stopped",
    "TimedOut",
    "current_run",
]
