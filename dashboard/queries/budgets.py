"""Where each budget of money is heading, at its average rate so far."""

from decimal import Decimal
from typing import NamedTuple

from breaker.engine import clock
from breaker.engine.clock import Instant
from breaker.engine.decisions.readings import Reading
from breaker.engine.state.windows import Calendar
from breaker.store import meters
from breaker.store.fleets import policy_of
from breaker.store.models import Fleet

SHORTEST_SAMPLE = 10 * clock.MINUTE  # or the first action of a day would foretell a fortune
LONGEST_FORECAST = 366 * clock.DAY


class Forecast(NamedTuple):
    reading: Reading
    runs_out_at: Instant | None = None
    at_end: Decimal | None = None  # what a day or month will have cost

    @property
    def is_spent(self) -> bool:
        return self.reading.share >= 1


def forecasts(fleet: Fleet) -> list[Forecast]:
    """One for each budget that has counted something, for its fullest subject."""
    fullest, now = meters.fullest(fleet), clock.now()
    rules = [
        rule for rule in policy_of(fleet).rules if rule.signal == "spend" and rule.window.kind != "action"
    ]
    return [_forecast(fullest[rule.name], now) for rule in rules if rule.name in fullest]


def _forecast(fullest: meters.Fullest, now: Instant) -> Forecast:
    reading, window = fullest.reading, fullest.reading.rule.window
    if not reading.used or window.kind == "sliding":  # at a steady rate, a sliding window stays as it is
        return Forecast(reading)
    began = max(window.starts(window.bucket(now)), fullest.subject.first_at)
    rate = Decimal(reading.used) / max(now - began, SHORTEST_SAMPLE)
    ends = min(window.forgets(now), now + LONGEST_FORECAST)
    runs_out_at = now + int((reading.limit + reading.granted - reading.used) / rate)
    at_end = reading.used + rate * (ends - now) if isinstance(window, Calendar) else None
    return Forecast(reading, runs_out_at if runs_out_at < ends else None, at_end)
