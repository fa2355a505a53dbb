"""What is wrong with Breaker's own safety net."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.urls import reverse

from breaker.jobs import health
from breaker.store import channels
from breaker.store.audit import background_check
from breaker.store.fleets import policy_of
from breaker.store.models import Drill, Fleet
from dashboard.navigation import fleet_url


class Notice(NamedTuple):
    text: str
    link: str = ""
    url: str = ""


def warnings(fleets: Sequence[Fleet]) -> list[Notice]:
    return [*_broken(), *_channels(), *_observing(fleets)]


def _broken() -> Iterator[Notice]:
    if problem := background_check.state().problem:
        yield Notice(f"The audit chain is broken: {problem}.", "See the log", reverse("console:audit"))
    for drill in Drill.objects.failing():
        url = fleet_url("readiness", drill.fleet)
        yield Notice(f"The latest drill of {drill.fleet} failed.", "See what failed", url)
    if stalled := ", ".join(job.name for job in health.stalled()):
        yield Notice(
            f"Background jobs have stalled: {stalled}. Breakers still trip. Run “breaker jobs” for the cause."
        )


def _channels() -> Iterator[Notice]:
    unheard = []
    for warning in channels.warnings():
        if warning.code == "no_channel":
            unheard.append(warning.fleet)
        else:
            yield Notice(warning.text, "See the channel", fleet_url("channels", warning.fleet))
    if unheard:
        url = fleet_url("channels", unheard[0])
        yield Notice(f"Nobody is told when a breaker trips in {_some(unheard)}.", "Add a channel", url)


def _observing(fleets: Sequence[Fleet]) -> Iterator[Notice]:
    if names := [fleet.name for fleet in fleets if policy_of(fleet).mode == "observe"]:
        url = fleet_url("policy", names[0])
        yield Notice(f"Rules only observe in {_some(names)}: they stop nothing.", "See the policy", url)


def _some(names: list[str]) -> str:
    *first, last = names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more fleets"]
    return f"{', '.join(first)} and {last}" if first else last
