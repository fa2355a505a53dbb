"""What is legal but probably not meant, or not working. The API, the console and the CLI all ask here."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from breaker.engine import clock
from breaker.engine.policy.model import Policy
from breaker.engine.policy.upgrading import is_older_starter
from breaker.engine.wording import listed
from breaker.store import channels, disk, mistyped, span_notes
from breaker.store.accounts.access import people_with
from breaker.store.audit import background_check
from breaker.store.fleets import policy_of
from breaker.store.ledger import policy_cache, rewinding
from breaker.store.models import Drill, Fleet, Scope

CLOCK_NOTICE_LASTS = clock.DAY

_OUTAGES = "Agents still stop when they cannot reach this server, unless given fail_open=True or --fail-open."


class Notice(NamedTuple):
    code: str
    text: str
    fleet: str = ""  # the first that it is about


def about_installation() -> Iterator[Notice]:
    if problem := background_check.state().problem:
        yield Notice("audit_broken", f"The audit chain is broken: {problem}.")
    if not disk.has_room():
        text = "The server's disk is full, so every agent is refused. Kills still work. Free some space."
        yield Notice("disk_full", text)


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
    yield from _clock_jumps(fleets)
    yield from _unread_spans(fleets)
    policy_cache.prefetch(fleets)
    if observing := [fleet.name for fleet in fleets if policy_of(fleet).mode == "observe"]:
        text = f"Rules only observe in {_some(observing)}: they stop nothing. {_OUTAGES}"
        yield Notice("observing", text, observing[0])
    if older := [fleet.name for fleet in fleets if is_older_starter(policy_of(fleet))]:
        text = f"An older starter policy is in force in {_some(older)}. The new one stops less healthy work."
        yield Notice("older_starter", text, older[0])


def _clock_jumps(fleets: Sequence[Fleet]) -> Iterator[Notice]:
    now = clock.now()
    if rewound := [fleet for fleet in fleets if 0 <= now - fleet.rewound_at < CLOCK_NOTICE_LASTS]:
        latest = max(rewound, key=lambda fleet: fleet.rewound_at)
        yield Notice(
            "clock_jumped",
            f"The server's clock had jumped ahead, and went back by {clock.describe(latest.rewound_by)}. "
            f"Windows in {_some([fleet.name for fleet in rewound])} follow the true time again. "
            "Trips and audit entries from that time keep their wrong dates.",
            latest.name,
        )
    if held := [fleet.name for fleet in fleets if fleet.clock - now > rewinding.TOLERANCE]:
        text = f"The server's clock has gone back, so windows stand still in {_some(held)}. Check the clock."
        yield Notice("clock_behind", text, held[0])


def _unread_spans(fleets: Sequence[Fleet]) -> Iterator[Notice]:
    if problems := span_notes.unreadable(fleets):
        names = [fleet.name for fleet in fleets if fleet in problems]
        problem = next(problems[fleet] for fleet in fleets if fleet in problems)
        text = f"OpenTelemetry spans arrive in {_some(names)}, but none could be read, so they count nothing."
        cause = problem if len(names) == 1 else f"In {names[0]}: {problem}"
        yield Notice("spans_unread", f"{text} {cause}", names[0])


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
    found += [Notice("unknown_name", text) for text in mistyped.in_policy(policy, fleet)]
    if policy.mode == "observe":
        found.append(Notice("observing", f"Its rules only observe: they stop nothing. {_OUTAGES}"))
    return found


def _some(names: list[str]) -> str:
    return listed(names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more fleets"], "and")
