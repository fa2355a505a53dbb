"""Put an agent behind Breaker: ask before acting, report afterwards, stop when told.

Public are the names in `__all__`, here and in each integration, and their members. Whatever starts with an
underscore, modules included, is shared only inside this package and may change in any release.
"""

from breaker_client._action import Action
from breaker_client._asking import NearLimit
from breaker_client._client import Breaker
from breaker_client._errors import BreakerError, Capped, Denied, Rejected, RunStopped, Stopped, TimedOut
from breaker_client._fields import ActionOptions
from breaker_client._run import Run, current_run

__all__ = [
    "Action",
    "ActionOptions",
    "Breaker",
    "BreakerError",
    "Capped",
    "Denied",
    "NearLimit",
    "Rejected",
    "Run",
    "RunStopped",
    "Stopped",
    "TimedOut",
    "current_run",
]

# Pickles and task queues' stored results name a class by its module, so that must be the public one.
for _kind in (BreakerError, Capped, Denied, NearLimit, Rejected, RunStopped, Stopped, TimedOut):
    _kind.__module__ = __name__
