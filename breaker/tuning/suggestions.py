"""Limits that would fit the traffic. They are only ever applied by a person."""

from decimal import ROUND_CEILING, Decimal

from breaker.engine.clock import DAY, Instant
from breaker.engine.quantities import Unit
from breaker.engine.rules.rule import Rule
from breaker.engine.signals import unit_of
from breaker.engine.state.windows import Sliding
from breaker.tuning.records import Record
from breaker.tuning.spreads import Spread

HEADROOM = Decimal("1.5")
LEAST_READINGS = 100
LEAST_FAILURES = 3  # that a rate allows among its `min_actions`, so that chance alone does not trip it
CLOSE_ENOUGH = Decimal("0.2")
# Their usual reading is nothing, or they need more history than a replay has. Traffic says little of them.
NOT_FROM_TRAFFIC = frozenset({"repeats", "anomalies", "tripped_runs", "surge", "new_targets"})


def suggest(rule: Rule, spread: Spread | None, span: Instant, record: Record) -> Decimal | None:
    """Half as much again as the 99th percentile, if `span` holds enough to go by and the limit is far off."""
    if spread is None or spread.count < LEAST_READINGS or not spread.p99:
        return None
    if rule.limit == 0 or rule.signal in NOT_FROM_TRAFFIC or not _saw_whole_windows(rule, span):
        return None
    unit = unit_of(rule)
    limit = spread.p99 * HEADROOM
    if rule.signal == "error_rate":
        limit = max(limit, Decimal(LEAST_FAILURES) / max(rule.min_actions, 1))
    step = Decimal(10) ** max(limit.adjusted() - 1, 0 if unit in (Unit.COUNT, Unit.SECONDS) else -9)
    limit = (limit / step).to_integral_value(ROUND_CEILING) * step
    if (unit is Unit.SHARE and limit >= 1) or abs(limit - rule.limit) <= rule.limit * CLOSE_ENOUGH:
        return None
    # The runaways that a rule rightly stopped are in its readings, and must not argue for loosening it.
    was_right = record.trips[rule.name] and not record.false_alarms[rule.name]
    return None if limit > rule.limit and was_right else limit


def _saw_whole_windows(rule: Rule, span: Instant) -> bool:
    if rule.per == "run" or rule.window.kind == "action" or rule.signal in ("duration", "context"):
        return True
    if isinstance(rule.window, Sliding):
        return span >= 2 * rule.window.length
    return rule.window.kind == "day" and span >= 2 * DAY
