"""Ranges of days, in a fleet's time zone."""

from datetime import date, timedelta
from typing import NamedTuple, Self

from breaker.engine import clock
from breaker.engine.errors import Invalid
from breaker.engine.wording import quoted
from breaker.store.fleets import policy_of
from breaker.store.models import Fleet

DAY = timedelta(days=1)
YEARS = range(1970, 9999)


class Period(NamedTuple):
    since: date
    until: date  # excluded

    @classmethod
    def of(cls, today: date, since: date | None = None, until: date | None = None) -> Self:
        """What is left out comes from this month, or from the month in which `until` ends."""
        until = until or next_month(max(today, since or today))
        since = since or min(today, until - DAY).replace(day=1)
        if until <= since:
            raise Invalid("until is excluded, so it must be later than since.", field="until")
        return cls(since, until)

    @property
    def last(self) -> date:
        return self.until - DAY


def today_in(fleet: Fleet) -> date:
    return date.fromordinal(policy_of(fleet).days.bucket(clock.now()))


def next_month(day: date) -> date:
    return (day.replace(day=28) + 4 * DAY).replace(day=1)


def parse_day(value: object, field: str) -> date:
    """A date in ISO order. Any other order has two readings."""
    parts = str(value).strip().replace("/", "-").split("-")
    try:
        day = date(*map(int, parts)) if len(parts) == 3 else date.fromisoformat(parts[0])
    except (ValueError, OverflowError):
        day = None
    if day is None or day.year not in YEARS:
        raise Invalid(f'{field} must be a date such as "2026-03-01", not {quoted(value)}.', field=field)
    return day
