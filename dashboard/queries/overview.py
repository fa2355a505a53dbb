"""What Now shows of the work that is not stopped."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import OuterRef, Q, Subquery, Value
from django.db.models.functions import Coalesce

from breaker.engine import clock
from breaker.engine.decisions.readings import Reading, readings
from breaker.engine.names import FLEET
from breaker.engine.quantities import Quantity
from breaker.engine.rules.rule import Rule
from breaker.engine.signals.base import NEAR
from breaker.engine.state.meters import Meter
from breaker.engine.state.subjects import Subject
from breaker.engine.state.windows import Day
from breaker.store.fleets import policy_of
from breaker.store.models import Fleet, Kill, SubjectRow, TripRow
from dashboard.paging import Cut, first
from dashboard.queries.states import LIVE_FOR, SubjectStatus, statuses

SHOWN = 8
NEAR_CANDIDATES = 200


class Spending(NamedTuple):
    fleet: Fleet
    subject: Subject
    today: Quantity
    budget: Quantity | None

    @property
    def share(self) -> float:
        return float(self.today / self.budget) if self.budget else 2.0 * bool(self.today)


def spending(fleets: Sequence[Fleet]) -> list[Spending]:
    """One for each fleet that has heard from an agent."""
    rows = SubjectRow.objects.filter(fleet__in=fleets, name=FLEET)
    subjects = {row.fleet_id: row.subject for row in rows if row.subject.recent}
    return [_spending(fleet, subjects[fleet.id]) for fleet in fleets if fleet.id in subjects]


def near_limits(fleets: Sequence[Fleet]) -> Cut[tuple[Fleet, Reading]]:
    """The fullest meters of subjects that are not stopped. A run that has gone quiet is left out."""
    now = clock.now()
    by_id = {fleet.id: fleet for fleet in fleets}
    # By the latest trip: filtering on its state would have SQLite walk all open trips for each subject.
    trips = TripRow.objects.filter(fleet=OuterRef("fleet"), subject=OuterRef("name")).order_by("-at")
    state = Coalesce(Subquery(trips.values("state")[:1]), Value("closed"))
    lately = Q(near_at__gte=now - clock.DAY) & (~Q(kind="run") | Q(near_at__gte=now - LIVE_FOR))
    rows = SubjectRow.objects.filter(lately).alias(state=state).exclude(state="open").order_by("-near_at")
    if len(fleets) < Fleet.objects.real().count():  # or other teams' subjects would fill the candidates
        rows = rows.filter(fleet__in=fleets)
    found = [
        (fleet, reading)
        for row in rows[:NEAR_CANDIDATES]
        if (fleet := by_id.get(row.fleet_id))
        for reading in readings(policy_of(fleet), row.name, row.subject, now)
        if _is_near(reading)
    ]
    return first(sorted(found, key=lambda one: (-one[1].share, one[1].subject)), SHOWN, "fullest")


def live_agents(fleets: Sequence[Fleet], kills: Sequence[Kill]) -> tuple[int, list[SubjectStatus]]:
    """How many agents have acted in the last minutes, and the first few."""
    since = clock.now() - LIVE_FOR
    rows = SubjectRow.objects.filter(fleet__in=fleets, kind="agent", seen_at__gt=since - clock.MINUTE)
    return rows.count(), statuses(list(rows.select_related("fleet").order_by("name")[:SHOWN]), kills)


def holds_every_action(rule: Rule) -> bool:
    """Such a rule is above its limit from the first approval on, which is no news."""
    return rule.effect == "hold" and not rule.limit


def _is_near(reading: Reading) -> bool:
    return reading.judged and reading.share >= float(NEAR) and not holds_every_action(reading.rule)


def _spending(fleet: Fleet, subject: Subject) -> Spending:
    policy, now = policy_of(fleet), clock.now()
    day = Day(policy.timezone)
    daily = [
        (budget, rule)
        for budget in policy.budgets
        for rule in budget.rules
        if (rule.signal, rule.per, rule.window, rule.match, rule.unless) == ("spend", FLEET, day, None, None)
    ]
    if daily:
        budget, rule = min(daily, key=lambda pair: (pair[1].effect == "warn", pair[1].limit))
        meter = subject.meters.get(budget.slot) or Meter()
        return Spending(
            fleet, subject, budget.read(meter, now), rule.limit + budget.granted(rule, meter, now)
        )
    midnight = day.starts(day.bucket(now))
    today = sum(totals.spend for start, totals in subject.bars().items() if start >= midnight)
    return Spending(fleet, subject, today, None)
