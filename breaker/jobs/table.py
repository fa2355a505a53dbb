"""Every background job. No decision waits for one, and each must be safe to run twice at once."""

from typing import NamedTuple

# A job with a longer interval is looked at this often, and runs when the database says that it is due.
# Its schedule therefore survives restarts, and is shared by all machines.
LONGEST_TICK_SECONDS = 30


class Job(NamedTuple):
    name: str
    function: str  # the dotted path of a function that takes no arguments
    every_seconds: float

    @property
    def tick_seconds(self) -> float:
        return min(self.every_seconds, LONGEST_TICK_SECONDS)


JOBS = [
    Job("expiry", "breaker.store.ledger.expire_due", every_seconds=1),
    Job("notifications", "breaker.jobs.notifications.dispatcher.deliver", every_seconds=1),
    Job("reminders", "breaker.jobs.notifications.reminders.remind", every_seconds=30),
    Job("drills", "breaker.jobs.drills.run_due", every_seconds=15),
    Job("audit-chain", "breaker.store.audit.background_check.advance", every_seconds=60),
    Job("clock", "breaker.jobs.clock.check", every_seconds=60),
    Job("disk-reserve", "breaker.store.disk.keep_reserve", every_seconds=30),
    Job("old-actions", "breaker.jobs.retention.forget_actions", every_seconds=60),
    Job("old-subjects", "breaker.jobs.retention.forget_subjects", every_seconds=3600),
    Job("old-deliveries", "breaker.jobs.notifications.retention.forget_deliveries", every_seconds=3600),
    Job("old-answers", "breaker.jobs.retention.forget_answers", every_seconds=3600),
    Job("old-sessions", "breaker.jobs.retention.forget_sessions", every_seconds=3600),
    Job("old-cache", "breaker.jobs.retention.forget_cached", every_seconds=600),
]
