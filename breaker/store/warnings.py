"""What is legal but probably not meant, or not working. The API, the console and the CLI all ask here."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from breaker.engine.policy.model import Policy
from breaker.engine.wording import listed
from breaker.store import channels
from breaker.store.accounts.access import people_with
from breaker.store.audit import background_check
from breaker.store.fleets import policy_of
from breaker.store.models import Drill, Fleet, Scope


class Notice(NamedTuple):
    code: str
    text: str
    fleet: str = ""  # the first that it is about


def about_installation() -> Iterator[Notice]:
    if problem := background_check.state().problem:
        yield Notice("audit_broken", f"The audit chain is broken: {problem}.")


def about_fleets(fleets: Sequence[Fleet]) -> Iterator[Notice]:
    """Why these fleets might not stop an agent, or tell anyone."""
    for drill in Drill.objects.failing().filter(fleet__in=fleets):
        yield Notice("drill_failed", f"The latest drill of {drill.fleet} failed.", drill.fleet.name)
    names, unheard = {fleet.name for fleet in fleets}, []
    for warning in channels.warnings():
        if warning.fleet in names and warning.code == "no_channel":
            unheard.append(warning.fleet)
        elif warning.fleet in names:
            yield Notice("channel_failing", warning.text, warning.fleet)
    if unheard:
        yield Notice("no_channel", f"Nobody is told when a breaker trips in {_some(unheard)}.", unheard[0])
    if observing := [fleet.name for fleet in fleets if policy_of(fleet).mode == "observe"]:
        text = f"Rules only observe in {_some(observing)}: they stop nothing."
        yield Notice("observing", text, observing[0])


def about_policy(policy: Policy, fleet: Fleet) -> list[Notice]:
    """For a policy in force or a draft, whose fleet may not be saved yet."""
    people = people_with(Scope.RESUME, fleet.id).count()
    found = [
        Notice(
            "too_few_approvers",
            f"Nobody could {'resume a trip' if rule.effect == 'trip' else 'approve a hold'} of {rule.name}. "
            f"It takes {rule.approvals} {'person' if rule.approvals == 1 else 'people'}, "
            f"and only {people} may resume. Lower its approvals, or add an operator.",
        )
        for rule in policy.rules
        if rule.effect in ("trip", "hold") and rule.approvals > people
    ]
    if policy.mode == "observe":
        found.append(Notice("observing", "Its rules only observe: they stop nothing."))
    return found


def _some(names: list[str]) -> str:
    return listed(names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more fleets"], "and")
