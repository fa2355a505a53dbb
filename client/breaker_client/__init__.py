"""Put an agent behind Breaker: ask before acting, report afterwards, stop when told."""

from breaker_client.action import Action, ActionOptions
from breaker_client.asking import NearLimit
from breaker_client.client import Breaker
from breaker_client.errors import BreakerError, Capped, Rejected, RunStopped, Stopped, TimedOut
from breaker_client.run import Run, current_run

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
