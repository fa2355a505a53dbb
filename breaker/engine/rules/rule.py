"""A rule: a limit on a signal."""

from decimal import Decimal
from typing import Literal, TypeAlias

from msgspec import Struct

from breaker.engine.rules.filters import Filter
from breaker.engine.state.actions import FAILURES
from breaker.engine.state.windows import FOREVER, Window

Effect: TypeAlias = Literal["trip", "cap", "hold", "warn"]


class Rule(Struct, frozen=True, kw_only=True):
    name: str
    signal: str
    limit: Decimal  # in the signal's unit: a share is 0 to 1, a duration is seconds
    per: str = "agent"
    window: Window = FOREVER
    match: Filter | None = None
    unless: Filter | None = None
    effect: Effect = "trip"
    approvals: int = 1
    line: int = 0
    # Options that only some signals take: see `Signal.options`.
    required: bool = False
    min_actions: int = 10
    outcomes: frozenset[str] = FAILURES
    parallel: Literal["each", "once"] = "each"
    share: bool = False  # its limit was written as a percentage, where it could have been a count
    of: Literal["actions", "spend"] = "actions"
