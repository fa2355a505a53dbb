"""Holds, as plainly as possible. The policy has at most one rule that holds, and it holds every wire."""

from dataclasses import dataclass, field

HOUR = 3600


@dataclass
class Hold:
    content: tuple
    approvals: int
    since: int
    state: str = "waiting"
    approved_by: set = field(default_factory=set)

    def move(self, state, now):
        self.state, self.since = state, now


class Holds:
    def __init__(self):
        self.all = []
        self.approvals = 0  # that the rule wants; 0 while there is no such rule
        self.entitled = set()

    def expire(self, now):
        for hold in self.all:
            if hold.state in ("waiting", "approved") and now - hold.since >= HOUR:
                hold.state = "expired"

    def latest(self, action):
        return next((hold for hold in reversed(self.all) if hold.content == action.content), None)

    def is_denied(self, action, now):
        hold = self.latest(action)
        return bool(hold and hold.state == "denied" and now - hold.since < HOUR)

    def admits(self, action, now):
        """For an ask that nothing else refuses."""
        hold, wanted = self.latest(action), self.approvals if action.name == "wire" else 0
        if hold and hold.state == "approved" and wanted <= hold.approvals:
            hold.move("used" if self._has_enough(hold) else "waiting", now)
            return hold.state == "used"
        if hold and hold.state == "waiting" and wanted:
            hold.approvals = max(hold.approvals, wanted)
            return False
        if hold and hold.state in ("waiting", "approved"):
            hold.state = "expired"
        if wanted:
            self.all.append(Hold(action.content, wanted, now))
        return not wanted

    def approve(self, hold, person, now):
        if hold.state == "approved" and not self._has_enough(hold):
            hold.move("waiting", now)
        if hold.state != "waiting":
            return "stale"
        hold.approved_by.add(person)
        if self._has_enough(hold):
            hold.move("approved", now)
        return hold.state

    def deny(self, hold, now):
        if hold.state not in ("waiting", "approved"):
            return "stale"
        hold.move("denied", now)
        return hold.state

    def _has_enough(self, hold):
        return len(hold.approved_by & self.entitled) >= hold.approvals
