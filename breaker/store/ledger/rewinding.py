"""Follows a clock that was put back. Rows dated in the future are corrected when read, and in steps."""

import logging
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from django.db.models import Case, F, When
from django.db.models.functions import Least
from msgspec.structs import replace

from breaker.engine import clock
from breaker.engine.clock import Instant
from breaker.engine.policy.model import Policy
from breaker.engine.rewind import Rewind
from breaker.engine.state.rows import Rows, Table, Writes
from breaker.store import codec, trusted_time
from breaker.store.ledger import holds, tables
from breaker.store.ledger.heads import Head
from breaker.store.models import ActionRow, Fleet, SubjectRow, TripRow
from breaker.store.spend import totals

logger = logging.getLogger(__name__)

Row = TypeVar("Row")

TOLERANCE = clock.MINUTE  # a smaller step back, such as between two servers, is waited out


def detect(head: Head, now: Instant) -> Head:
    """The fleet's row with its time set back to `now`, if it is the fleet's time that is wrong.

    That is whichever of the two is further from the trusted time. Otherwise the fleet's time stands still.
    """
    if head.clock - now <= TOLERANCE or now < trusted_time.EARLIEST:
        return head
    trusted = trusted_time.latest() or clock.from_datetime(Fleet.objects.get(id=head.id).created_at)
    if abs(now - trusted) >= abs(head.clock - trusted):
        return head
    by = head.clock - now
    logger.warning("The clock went back by %s", clock.describe(by), extra={"fleet": head.name})
    return head._replace(clock=now, next_expiry=now, rewound_at=now, rewound_by=by, rewinding=True)


class CorrectedTable(Table[Row]):
    """Corrects each row on its way in."""

    def __init__(self, table: Table[Row], correct: Callable[[Row], Row]) -> None:
        super().__init__(table.load)
        self.correct = correct

    def __missing__(self, key: str) -> Row | None:
        self.update({key: super().__missing__(key)})
        return self[key]

    def update(self, rows: Mapping[str, Row | None]) -> None:  # type: ignore[override]
        super().update({key: row and self.correct(row) for key, row in rows.items()})


def correct_on_reading(rows: Rows, rewind: Rewind, policy: Policy, now: Callable[[], Instant]) -> None:
    corrections: dict[str, Callable[[Any], Any]] = {
        "subjects": lambda row: rewind.subject(row, policy, now()),
        "actions": lambda row: rewind.action(row, now()),
        "marks": lambda row: rewind.mark(row, now()),
        "trips": lambda row: rewind.trip(row, now()),
        "holds": lambda row: rewind.hold(row, now()),
    }
    for name, correct in corrections.items():
        table = getattr(rows, name)
        if isinstance(table, CorrectedTable):
            table.correct = correct
        else:
            setattr(rows, name, CorrectedTable(table, correct))


def step(head: Head, policy: Policy, now: Instant, spend: totals.Changes, limit: int) -> tuple[Writes, bool]:
    """Correct up to `limit` actions, and give as many subjects to write, with the probes. True at the end."""
    rewind, writes = Rewind(head.rewound_at, head.rewound_by), Writes()
    subjects = SubjectRow.objects.filter(fleet_id=head.id, seen_at__gt=now)
    for name, text in subjects.values_list("name", "data")[:limit]:
        writes.subjects[name] = rewind.subject(codec.SUBJECT.load(text), policy, now)
    for row in TripRow.objects.filter(fleet_id=head.id, probe_until__gt=now).brief():
        if (trip := rewind.trip(row.trip, now)) is not row.trip:
            writes.trips[trip.id] = trip
    for hold in holds.dated_after(head.id, now, limit):
        writes.holds[hold.id] = rewind.hold(hold, now)
    renumbered = _renumber(head.id, rewind, now, spend, limit)
    return writes, max(len(writes.subjects), len(writes.holds), renumbered) < limit


def _renumber(fleet_id: int, rewind: Rewind, now: Instant, spend: totals.Changes, limit: int) -> int:
    """Newest first, since the permits that are still open are among those. Spend moves to the true day."""
    ahead = ActionRow.objects.filter(fleet_id=fleet_id, number__gt=now).order_by("-number")
    rows = list(ahead.only("key", "data")[:limit])
    actions = {row.key: replace(rewind.action(row.action, now), booked_on=None) for row in rows}
    for row in rows:
        spend.book(actions[row.key], row.action)
    tables.ACTIONS.write(fleet_id, actions)
    ActionRow.objects.filter(id__in=[row.id for row in rows]).update(
        number=Least(F("number") - rewind.by, rewind.at),
        at=Case(When(at__lte=rewind.at, then="at"), default=Least(F("at") - rewind.by, rewind.at)),
    )
    return len(rows)
