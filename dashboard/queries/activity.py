"""A subject's last day, by the hour."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from msgspec.structs import astuple

from breaker.engine import clock
from breaker.engine.clock import HOUR
from breaker.engine.quantities import Quantity
from breaker.engine.state.subjects import Subject

Bars: TypeAlias = list[tuple[str, Quantity]]

HOURS = 24


class Activity(NamedTuple):
    actions: Bars
    errors: Bars
    spend: Bars


def by_hour(subjects: Iterable[Subject]) -> Activity:
    last = clock.now() // HOUR
    hours: dict[int, list[Quantity]] = {hour: [0, 0, 0] for hour in range(last - HOURS + 1, last + 1)}
    for subject in subjects:
        for start, totals in subject.bars().items():
            if sums := hours.get(start // HOUR):
                hours[start // HOUR] = [old + new for old, new in zip(sums, astuple(totals), strict=True)]
    labelled = [(f"{clock.to_datetime(hour * HOUR):%a %H:%M} UTC", sums) for hour, sums in hours.items()]
    return Activity(*([(label, sums[column]) for label, sums in labelled] for column in range(3)))
