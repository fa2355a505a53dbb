"""`match` and `unless`: which actions a rule looks at."""

import fnmatch
import re
from collections.abc import Callable, Iterable
from datetime import datetime, time, timedelta, tzinfo
from itertools import chain
from operator import attrgetter
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from breaker.engine import clock
from breaker.engine.state.actions import Action

FIELDS = ("agent", "run", "action", "target", "kind", "grade", "anomaly", "error")

Test: TypeAlias = Callable[[Action], bool]


def compile_globs(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(fnmatch.translate(pattern) for pattern in patterns), re.IGNORECASE)


class Filter(Struct, frozen=True, kw_only=True):
    """Conditions that must all hold."""

    patterns: dict[str, tuple[str, ...]] = {}  # globs, by one of FIELDS or "labels.KEY"
    hours: tuple[tuple[int, int], ...] = ()  # minutes after midnight; the end is excluded and may wrap
    days: frozenset[int] = frozenset()  # Monday is 0

    def key(self, zone: tzinfo) -> list[object]:
        """The same value however the conditions were ordered or capitalised."""
        patterns = sorted(
            (field, sorted({g.lower() for g in globs})) for field, globs in self.patterns.items()
        )
        return [patterns, sorted(self.hours), sorted(self.days), str(zone) if self.hours or self.days else ""]

    def without(self, field: str) -> "Filter":
        return replace(self, patterns={name: globs for name, globs in self.patterns.items() if name != field})

    def compile(self, zone: tzinfo) -> Test:
        tests = [_field_test(field, globs) for field, globs in self.patterns.items()]
        if self.hours or self.days:
            tests.append(lambda action: self._holds_at(action.at, zone))
        if len(tests) == 1:
            return tests[0]
        return lambda action: all(test(action) for test in tests)

    def turns(self, after: clock.Instant, zone: tzinfo) -> list[clock.Instant]:
        """The moments of the coming week at which its hours or days may begin or end."""
        if not (self.hours or self.days):
            return []
        midnight = datetime.combine(clock.to_datetime(after).astimezone(zone), time(), zone)
        minutes = {0, *chain.from_iterable(self.hours)}
        moments = (midnight + timedelta(days=day, minutes=minute) for day in range(8) for minute in minutes)
        return [at for at in map(clock.from_datetime, moments) if at > after]

    def _holds_at(self, at: clock.Instant, zone: tzinfo) -> bool:
        local = clock.to_datetime(at).astimezone(zone)
        if self.days and local.weekday() not in self.days:
            return False
        minute = local.hour * 60 + local.minute
        return not self.hours or any(
            start <= minute < end if start < end else not end <= minute < start for start, end in self.hours
        )


def _field_test(field: str, globs: tuple[str, ...]) -> Test:
    matches = compile_globs(globs).match
    label = field.removeprefix("labels.")
    read: Callable[[Action], str | None]
    read = attrgetter(field) if field in FIELDS else lambda action: action.labels.get(label)
    read = _error_text if field == "error" else read

    def test(action: Action) -> bool:
        value = read(action)
        return bool(value and matches(value))

    return test


def _error_text(action: Action) -> str | None:
    """As much of it as is kept. Some agents put a failure's message in `result`."""
    said = action.error or (action.result if action.failed else None)
    return said.preview if said else None
