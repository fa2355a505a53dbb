"""What stands in an action's way right now: kills first, then breakers."""

from collections.abc import Collection

from breaker.engine.answers import Refusal
from breaker.engine.decisions.draft import Draft
from breaker.engine.names import subject_phrase
from breaker.engine.state.trips import Trip


def may_be_stopped(draft: Draft, subjects: Collection[str]) -> bool:
    """Whether any has a kill, a trip or a deferred trip. Most actions have none, and are spared the rest."""
    kills, edited, stored = draft.rows.kills, draft.writes.subjects, draft.rows.subjects
    for name in subjects:
        subject = edited.get(name) or stored[name]
        if name in kills or (subject and (subject.trip or subject.deferred)):
            return True
    return False


def stops(draft: Draft, subjects: Collection[str]) -> list[Refusal]:
    kills = draft.rows.kills
    found = [_killed(name) for name in subjects if name in kills] if kills else []
    for name in subjects:
        trip = draft.current_trip(name)
        if trip is not None and not (probing(trip, draft) and trip.probe and trip.probe.slots_left):
            found.append(refusal(trip, draft))
    return found


def probing(trip: Trip, draft: Draft) -> bool:
    """By the clock, so that a probe ends on time even if nothing has recorded that yet."""
    return trip.state == "half_open" and trip.probe is not None and draft.now < trip.probe.ends_at


def refusal(trip: Trip, draft: Draft) -> Refusal:
    if probing(trip, draft):
        what = subject_phrase(trip.subject)
        detail = f"A probe of {what} is under way without this action; stop until a person decides."
        return Refusal(reason="half_open", subject=trip.subject, rule=trip.rule, trip=trip.id, detail=detail)
    detail = f"{trip.sentence.removesuffix('.')}; stop until a person re-authorizes it."
    return Refusal(reason="open", subject=trip.subject, rule=trip.rule, trip=trip.id, detail=detail)


def _killed(subject: str) -> Refusal:
    what = subject_phrase(subject)
    detail = f"The kill switch is engaged for {what}, so stop all work; only a person can release it."
    return Refusal(reason="killed", subject=subject, detail=detail)
