"""People's decisions on trips."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from itertools import chain

from msgspec.structs import replace

from breaker.engine import clock
from breaker.engine.answers import Decided
from breaker.engine.commands import Acknowledge, Actor, Decision, Pause, Reauthorize, StartProbe
from breaker.engine.decisions import grants
from breaker.engine.decisions.draft import Draft
from breaker.engine.errors import BreakerError, Forbidden, Invalid, NotFound
from breaker.engine.names import clean_subject
from breaker.engine.state.trips import Approval
from breaker.store import disk, fleets, ledger
from breaker.store.accounts import approvers
from breaker.store.accounts.access import Access
from breaker.store.free_text import clean_reason, storable
from breaker.store.ledger import row_cache, tables
from breaker.store.models import Fleet, Scope, TripRow

TripDecision = Acknowledge | StartProbe | Reauthorize

MOST_TRIPS = 1000  # in one decision
MOST_PROBE_ACTIONS = 1000
LONGEST_PROBE_MINUTES = 24 * 60
DECISIONS_PER_COMMIT = 50  # a large bulk decision must not keep agents, or a kill, waiting


def clean_minutes(minutes: Decimal) -> Decimal:
    if not 0 < minutes <= LONGEST_PROBE_MINUTES:
        raise Invalid(f"minutes must be above 0 and at most {LONGEST_PROBE_MINUTES:,}.", field="minutes")
    return minutes


def pause(fleet: str, subject: str, by: Actor, reason: str = "") -> Decided:
    name = fleets.get(fleet).name
    disk.make_room(for_stop=True)
    return _or_raise(_apply(name, [Pause(subject=clean_subject(subject), by=by, reason=reason)])[0])


def decide(command: TripDecision) -> Decided:
    return _or_raise(decide_many([command])[0])


def decide_many(
    commands: Sequence[TripDecision], access: Access | None = None
) -> list[Decided | BreakerError]:
    """An answer for each command, in order. The trips may be in different fleets.

    With `access`, each is refused unless that person may make it. Without, the caller has checked.
    """
    ids = [storable(command.trip) for command in commands]
    rows = TripRow.objects.filter(id__in=ids).values_list("id", "fleet_id", "fleet__name", named=True)
    trips = {row.id: row for row in rows}
    answers: list[Decided | BreakerError] = [NotFound("There is no such trip.") for _ in commands]
    by_fleet = defaultdict(list)
    for index, command in enumerate(commands):
        if (trip := trips.get(command.trip)) is None or (access and not access.sees(trip.fleet_id)):
            continue
        try:
            if access:
                access.require(
                    Scope.STOP if isinstance(command, Acknowledge) else Scope.RESUME, trip.fleet_id
                )
        except Forbidden as refusal:
            answers[index] = refusal
        else:
            by_fleet[trip.fleet__name].append(index)
    for fleet, indexes in sorted(by_fleet.items()):
        for start in range(0, len(indexes), DECISIONS_PER_COMMIT):
            chunk = indexes[start : start + DECISIONS_PER_COMMIT]
            for index, answer in zip(
                chunk, _apply(fleet, _with_withdrawn([commands[i] for i in chunk])), strict=True
            ):
                answers[index] = answer
    return answers


def pending_approvals(row: TripRow) -> list[Approval]:
    """Those that still count."""
    return pending_by_trip([row])[row.id]


def pending_by_trip(rows: Sequence[TripRow]) -> dict[str, list[Approval]]:
    """Like `pending_approvals`, for trips of one fleet."""
    if not rows:
        return {}
    recent = {row.id: [one for one in row.trip.pending if not one.lapsed(clock.now())] for row in rows}
    withdrawn = approvers.withdrawn(rows[0].fleet_id, (one.signature for one in chain(*recent.values())))
    return {key: [one for one in found if one.signature not in withdrawn] for key, found in recent.items()}


def shortfalls(fleet: Fleet, rows: Sequence[TripRow]) -> dict[str, list[grants.Shortfall]]:
    """How each trip's budgets stand for a resume, by its id. Those that `block` need a grant."""
    stored = row_cache.read_through(fleet.id)
    stored.subjects.update(tables.SUBJECTS.read(fleet.id, (row.subject for row in rows)))
    draft = Draft(fleets.policy_of(fleet), stored, clock.now())
    return {row.id: grants.shortfalls(draft, row.trip) for row in rows}


def _with_withdrawn(commands: list[TripDecision]) -> list[TripDecision]:
    """Tells the engine which approvals of these trips, all in one fleet, no longer count."""
    ids = [command.trip for command in commands if not isinstance(command, Acknowledge)]
    rows = list(TripRow.objects.real().brief().filter(id__in=ids))
    signatures = [one.signature for row in rows for one in row.trip.pending]
    if not signatures:
        return commands
    withdrawn = approvers.withdrawn(rows[0].fleet_id, signatures)
    return [one if isinstance(one, Acknowledge) else replace(one, withdrawn=withdrawn) for one in commands]


def _apply(fleet: str, commands: Sequence[Decision]) -> list[Decided | BreakerError]:
    answers = ledger.apply(
        fleet, [replace(command, reason=clean_reason(command.reason)) for command in commands]
    )
    return [answer for answer in answers if isinstance(answer, Decided | BreakerError)]


def _or_raise(answer: Decided | BreakerError) -> Decided:
    if isinstance(answer, BreakerError):
        raise answer
    return answer
