"""What a person needs to know of a trip before deciding."""

from collections.abc import Sequence
from functools import cached_property

from breaker.engine.names import FLEET
from breaker.engine.parsing import describe_rule
from breaker.engine.state.actions import Action
from breaker.engine.state.subjects import RECENT_ACTIONS
from breaker.engine.state.trips import CURRENT
from breaker.store.fleets import policy_of
from breaker.store.models import ActionRow, AuditEntry, Kill, SubjectRow, TripRow
from breaker.store.models.trips import TripQuerySet
from dashboard.paging import Cut, first
from dashboard.queries import activity, requests
from dashboard.queries.states import kills_over

SHOWN = 20

_EVENTS = {
    "tripped": "Stopped",
    "acknowledged": "Acknowledged",
    "approval_given": "Approved",
    "approvals_raised": "More approvals required",
    "probe_started": "Probe started",
    "probe_ended": "Probe ended",
    "reauthorized": "Re-authorized",
}


class Evidence:
    def __init__(self, row: TripRow, kills: Sequence[Kill]) -> None:
        self.row, self.trip = row, row.trip
        self.is_current = row.state in CURRENT
        self.recent = Cut(row.evidence.recent, len(row.evidence.recent) >= RECENT_ACTIONS)
        self.in_flight = first(row.evidence.in_flight, SHOWN, "that expire first")
        self.in_flight_count = row.evidence.in_flight_count
        calls = [*self.recent, *filter(None, (self.trip.cause, self.trip.refused))]
        self._path = {FLEET, row.subject, *(name for call in calls for name in call.subjects().values())}
        self.kills = kills_over(kills, row.fleet, self._path) if self.is_current else []

    @property
    def rule(self) -> str:
        """In words, as it stands today."""
        rules = policy_of(self.row.fleet).rules
        return next((describe_rule(rule) for rule in rules if rule.name == self.trip.rule), "")

    @property
    def share(self) -> float:
        observed, limit = self.trip.observed or 0, self.trip.limit
        return float(observed / limit) if limit else float("inf")

    @cached_property
    def spend_by_hour(self) -> activity.Bars:
        """For a daily or monthly budget, whose meter keeps no series."""
        if self.trip.signal != "spend" or not self.is_current:
            return []
        row = SubjectRow.objects.filter(fleet=self.row.fleet, name=self.row.subject).first()
        bars = activity.by_hour([row.subject]).spend if row else []
        return bars if sum(bool(value) for _, value in bars) > 1 else []

    @cached_property
    def blockers(self) -> list[TripRow]:
        """Other open breakers that the subject's last actions passed."""
        if not self.is_current:
            return []
        others = self._trips().current().filter(subject__in=self._path).exclude(id=self.row.id)
        return first(others.order_by("-at"), SHOWN)

    @cached_property
    def earlier(self) -> list[TripRow]:
        return first(self._trips().filter(subject=self.row.subject, at__lt=self.row.at).order_by("-at"), 5)

    @cached_property
    def newer(self) -> TripRow | None:
        """The subject's current trip, once this one has ended."""
        return None if self.is_current else self._trips().current().filter(subject=self.row.subject).first()

    @cached_property
    def probe_actions(self) -> list[Action]:
        ids = self.trip.probe.admitted if self.trip.probe else ()
        rows = ActionRow.objects.filter(fleet=self.row.fleet, key__in=ids[-SHOWN:])
        return Cut(sorted((row.action for row in rows), key=lambda action: -action.number), len(ids) > SHOWN)

    @cached_property
    def requests(self) -> list[requests.Request]:
        return requests.waiting([self.row])

    @cached_property
    def record(self) -> list[tuple[str, AuditEntry]]:
        """Its audit entries, newest first, each with its name in words."""
        entries = AuditEntry.objects.filter(trip=self.row.id, kind__in=_EVENTS).order_by("-number")
        return first([(_EVENTS[entry.kind], entry) for entry in entries[: SHOWN + 1]], SHOWN)

    def _trips(self) -> TripQuerySet:
        return TripRow.objects.brief().filter(fleet=self.row.fleet)
