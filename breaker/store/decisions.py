"""People's decisions on trips. The caller has checked that the person may make them."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from breaker.engine import clock
from breaker.engine.answers import Decided
from breaker.engine.commands import Acknowledge, Actor, Decision, Pause, Reauthorize, StartProbe
from breaker.engine.decisions import grants
from breaker.engine.decisions.draft import Draft
from breaker.engine.errors import BreakerError, NotFound
from breaker.engine.names import clean_subject
from breaker.store import fleets, ledger
from breaker.store.free_text import storable
from breaker.store.ledger import row_cache
from breaker.store.models import TripRow

TripDecision = Acknowledge | StartProbe | Reauthorize

DECISIONS_PER_COMMIT = 50  # a large bulk decision must not keep agents, or a kill, waiting


def pause(fleet: str, subject: str, by: Actor, reason: str = "") -> Decided:
    name = fleets.get(fleet).name
    return _or_raise(_apply(name, [Pause(subject=clean_subject(subject), by=by, reason=reason)])[0])


def decide(command: TripDecision) -> Decided:
    return _or_raise(decide_many([command])[0])


def decide_many(commands: Sequence[TripDecision]) -> list[Decided | BreakerError]:
    """An answer for each command, in order. The trips may be in different fleets."""
    ids = [storable(command.trip) for command in commands]
    fleet_of = dict(TripRow.objects.filter(id__in=ids).values_list("id", "fleet__name"))
    answers: list[Decided | BreakerError] = [NotFound("There is no such trip.") for _ in commands]
    by_fleet = defaultdict(list)
    for index, command in enumerate(commands):
        if command.trip in fleet_of:
            by_fleet[fleet_of[command.trip]].append(index)
    for fleet, indexes in sorted(by_fleet.items()):
        for start in range(0, len(indexes), DECISIONS_PER_COMMIT):
            chunk = indexes[start : start + DECISIONS_PER_COMMIT]
            for index, answer in zip(chunk, _apply(fleet, [commands[i] for i in chunk]), strict=True):
                answers[index] = answer
    return answers


def shortfalls(row: TripRow) -> list[grants.Shortfall]:
    """How the subject's budgets stand for a resume. Those that `block` need a grant."""
    draft = Draft(fleets.policy_of(row.fleet), row_cache.read_through(row.fleet_id), clock.now())
    return grants.shortfalls(draft, row.trip)


def _apply(fleet: str, commands: Sequence[Decision]) -> list[Decided | BreakerError]:
    answers = ledger.apply(fleet, [replace(command, reason=storable(command.reason)) for command in commands])
    return [answer for answer in answers if isinstance(answer, Decided | BreakerError)]


def _or_raise(answer: Decided | BreakerError) -> Decided:
    if isinstance(answer, BreakerError):
        raise answer
    return answer
