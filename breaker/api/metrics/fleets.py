"""What agents did, and what is stopped. Nothing here reads past actions or closed trips.

A series is there from the start, at zero: Prometheus sees no increase in one that is born at 1.
"""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from django.db.models import Count, Min
from django.utils import timezone

from breaker.api.metrics.families import Metric, counter, gauge, summary
from breaker.engine import clock
from breaker.engine.answers import Reason
from breaker.engine.decisions.readings import Reading, readings
from breaker.engine.names import FLEET
from breaker.engine.state.totals import NOTHING
from breaker.engine.state.trips import CURRENT
from breaker.store.fleets import policy_of
from breaker.store.ledger import policy_cache
from breaker.store.ledger.counts import load as load_counts
from breaker.store.models import ActionRow, Fleet, HoldRow, Kill, SubjectRow, TripRow

OUTCOMES = ("allowed", *get_args(Reason))
RESULTS = ("recorded", "duplicate", "unknown")
EVENTS = ("tripped", "would_trip", "probe_started", "probe_ended", "reauthorized", "policy_changed")
HOLD_EVENTS = ("held", "hold_approved", "hold_denied", "hold_expired")


def traffic(fleets: list[Fleet]) -> Iterator[Metric]:
    def rows(group: str, names: tuple[str, ...]) -> Iterator[tuple[Fleet, str, int]]:
        for fleet in fleets:
            counts = load_counts(fleet.counts)
            yield from ((fleet, name, counts[f"{group}.{name}"]) for name in names)

    yield counter("asks", "Asks decided, by the answer.", "fleet outcome", rows("asks", OUTCOMES))
    yield counter("reports", "Reports received.", "fleet result", rows("reports", RESULTS))
    yield counter(
        "events",
        "Audit entries about breakers, holds and policies.",
        "fleet kind",
        rows("events", EVENTS + HOLD_EVENTS),
    )
    in_flight = ActionRow.objects.in_flight().filter(fleet__in=fleets)
    open_permits = dict(in_flight.values_list("fleet_id").annotate(count=Count("*")))
    permits = ((fleet, open_permits.get(fleet.id, 0)) for fleet in fleets)
    yield gauge("permits_in_flight", "Permits that have not been reported yet.", "fleet", permits)


def usage(fleets: list[Fleet]) -> Iterator[Metric]:
    policy_cache.prefetch(fleets)
    by_id, totals = {fleet.id: fleet for fleet in fleets}, dict.fromkeys(fleets, NOTHING)
    meters: list[tuple[Fleet, Reading]] = []
    # A subject holds every bucket of its windows, so only its readings are kept.
    for row in SubjectRow.objects.filter(fleet__in=fleets, name=FLEET).iterator(chunk_size=100):
        fleet = by_id[row.fleet_id]
        totals[fleet] = row.subject.totals
        found = readings(policy_of(fleet), FLEET, row.subject, clock.now())
        meters += ((fleet, reading) for reading in found if reading.judged)
    actions = ((fleet, total.actions) for fleet, total in totals.items())
    yield counter("actions", "Actions let through or reported.", "fleet", actions)
    errors = ((fleet, total.errors) for fleet, total in totals.items())
    yield counter("action_errors", "Actions that failed.", "fleet", errors)
    spend = ((fleet, total.spend) for fleet, total in totals.items())
    yield gauge("spend_usd", "All money booked. It falls when a report corrects an estimate.", "fleet", spend)
    used = ((fleet, one.rule.name, one.signal.name, one.used) for fleet, one in meters)
    room = ((fleet, one.rule.name, one.signal.name, one.limit + one.granted) for fleet, one in meters)
    yield gauge("meter_used", "The reading of a rule that counts per fleet.", "fleet rule signal", used)
    yield gauge("meter_limit", "That rule's limit, with what was granted.", "fleet rule signal", room)
    modes = ((fleet, policy_of(fleet).mode == "enforce") for fleet in fleets)
    yield gauge("enforcing", "1 if the policy stops agents, 0 if it only observes.", "fleet", modes)


def stops(fleets: list[Fleet]) -> Iterator[Metric]:
    now = timezone.now()
    groups = TripRow.objects.current().values_list("fleet_id", "state", "acknowledged")
    by_state: Counter[tuple[int, str]] = Counter()
    waiting = {}
    for fleet_id, state, acknowledged, count, oldest in groups.annotate(Count("id"), Min("at")):
        by_state[fleet_id, state] += count
        if state == "open" and not acknowledged:
            waiting[fleet_id] = count, max(0, (now - oldest).total_seconds())
    trips = ((fleet, state, by_state[fleet.id, state]) for fleet in fleets for state in CURRENT)
    yield gauge("trips", "Breakers that are not closed.", "fleet state", trips)
    counts = ((fleet, waiting.get(fleet.id, (0, 0))[0]) for fleet in fleets)
    yield gauge("trips_waiting", "Open breakers that nobody has acknowledged.", "fleet", counts)
    ages = ((fleet, waiting.get(fleet.id, (0, 0))[1]) for fleet in fleets)
    yield gauge("oldest_waiting_trip_seconds", "How long ago the oldest of those tripped.", "fleet", ages)
    engaged: Counter[int | None] = Counter(Kill.objects.engaged().values_list("fleet_id", flat=True))
    kills = ((fleet, engaged[fleet.id] + engaged[None]) for fleet in fleets)
    yield gauge("kills_engaged", "Engaged kills in the fleet, with those of all fleets.", "fleet", kills)


def holds(fleets: list[Fleet]) -> Iterator[Metric]:
    now = timezone.now()
    groups = HoldRow.objects.waiting().values_list("fleet_id").annotate(Count("id"), Min("at"))
    waiting = {fleet_id: (count, max(0, (now - at).total_seconds())) for fleet_id, count, at in groups}
    counts = ((fleet, waiting.get(fleet.id, (0, 0))[0]) for fleet in fleets)
    yield gauge("holds_waiting", "Holds that wait for a person.", "fleet", counts)
    ages = ((fleet, waiting.get(fleet.id, (0, 0))[1]) for fleet in fleets)
    yield gauge("oldest_waiting_hold_seconds", "How long the oldest of those has waited.", "fleet", ages)
    totals = ((fleet, load_counts(fleet.counts)) for fleet in fleets)
    waits = ((fleet, one["holds.waits"], one["holds.waited_seconds"]) for fleet, one in totals)
    yield summary("hold_wait_seconds", "How long holds waited until decided or lapsed.", "fleet", waits)


COLLECTORS = (traffic, usage, stops, holds)
