"""The working copy on which one command is decided."""

from breaker.engine.clock import Instant
from breaker.engine.policy.model import Policy
from breaker.engine.state.editor import RowEditor
from breaker.engine.state.rows import Rows


class Draft(RowEditor):
    """A fleet's rows, with the policy that judges them."""

    __slots__ = ("policy",)

    def __init__(self, policy: Policy, rows: Rows, now: Instant) -> None:
        RowEditor.__init__(self, rows, now, policy.version, policy.by_slot)
        self.policy = policy
