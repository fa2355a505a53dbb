"""A day of ordinary work, so that the charts have something to show from the start."""

import math
from collections.abc import Iterable, Iterator
from random import Random
from typing import Any

from breaker.demo.cast import Part

HOUR = 3600
RUNS_AN_HOUR = 7


def past_day(parts: Iterable[Part], now: float) -> list[dict[str, Any]]:
    reports = [report for part in parts for report in _reports(part, now)]
    return sorted(reports, key=lambda report: report["at"])


def _reports(part: Part, now: float) -> Iterator[dict[str, Any]]:
    dice = Random(part.agent)
    at, number = now - 24 * HOUR, 1_000
    while at < now - 60:
        number += 1
        for step in part.task(dice):
            at += step.seconds
            yield {"agent": part.agent, "run": f"{part.runs}-{number}", "at": at, **step.ask, **step.report}
        bustle = 1 + 0.6 * math.cos((now - at) / (24 * HOUR) * math.tau)  # busiest at this time of day
        at += HOUR / (RUNS_AN_HOUR * bustle) * dice.uniform(0.5, 1.5)
