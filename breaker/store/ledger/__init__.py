"""Applying commands to a fleet: lock, expire, prefetch, decide, upsert, commit."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.models import Min

from breaker.engine import clock
from breaker.engine.answers import Answer
from breaker.engine.commands import Command, Expire
from breaker.engine.decide import decide
from breaker.engine.decisions.draft import Draft
from breaker.engine.errors import BreakerError, NotFound, undecided
from breaker.engine.state.events import Event
from breaker.engine.state.rows import Writes
from breaker.store import audit, codec
from breaker.store.ledger import counts, evidence, kill_cache, row_cache, tables
from breaker.store.models import ActionRow, Fleet, TripRow
from breaker.store.models.fleets import new_stamp

logger = logging.getLogger(__name__)

_WITH_IN_FLIGHT = frozenset({"tripped", "probe_started", "reauthorized"})


class Head(NamedTuple):
    """The fleet's row, as read under its lock."""

    id: int
    name: str
    policy_version: int
    clock: int
    next_expiry: int
    state_stamp: int
    policy_stamp: int
    trips_stamp: int
    counts: str
    latches_stamp: int | None


def apply(fleet: str, commands: Sequence[Command]) -> list[Answer | BreakerError]:
    """Decide the commands in order and commit them together. One that fails spoils no other."""
    with locked(fleet) as ledger:
        return ledger.apply(commands)


def expire_due() -> None:
    """Record what has expired in quiet fleets. A busy fleet's next decision does that itself."""
    for name in Fleet.objects.filter(next_expiry__lte=clock.now()).values_list("name", flat=True):
        apply(name, [])


@contextmanager
def locked(fleet: str) -> Iterator["Ledger"]:
    """A transaction that holds the fleet's lock. Nothing else may change its rows."""
    with transaction.atomic(savepoint=False):
        with connection.cursor() as cursor:
            cursor.execute(_lock_sql(connection.features.has_select_for_update), [fleet])
            row = cursor.fetchone()
        if row is not None:
            ledger = Ledger(Head(*row))
            ledger.expire()
            yield ledger
            ledger.close()
    if row is None:
        raise NotFound(f'There is no fleet named "{fleet}".', field="fleet")


@cache
def _lock_sql(row_locks: bool) -> str:
    """SQLite has no row locks, and needs none: its transactions begin by taking the only write lock."""
    columns = ", ".join(Head._fields[:-1])
    latches_stamp = "SELECT latches_stamp FROM store_installation"
    lock = " FOR NO KEY UPDATE" if row_locks else ""
    return f"SELECT {columns}, ({latches_stamp}) FROM store_fleet WHERE name = %s{lock}"  # noqa: S608


class Ledger:
    """A locked fleet."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self.policy = row_cache.policy_at(head.id, head.policy_version, head.policy_stamp)
        self.kill_cache = kill_cache.current(head.latches_stamp)
        self.rows = row_cache.cached.take(head.id, head.state_stamp)
        self.rows.kills = self.kill_cache.kills_of(head.id)
        self.now = max(clock.now(), head.clock)
        self._next_expiry = head.next_expiry
        self._trips_stamp = head.trips_stamp
        self._unwritten = Writes()
        self._events: list[Event] = []
        self._counts: Counter[str] = Counter()
        self._evidence = evidence.EvidenceCollector(head.id)
        self._changed = False

    def apply(self, commands: Sequence[Command]) -> list[Answer | BreakerError]:
        row_cache.prefetch(self.head.id, self.policy, self.rows, commands)
        answers = [self._apply(command) for command in commands]
        self._counts += counts.of(answers)
        return answers

    def draft(self) -> Draft:
        """For changing rows outside a command. Hand its writes to `absorb`."""
        return Draft(self.policy, self.rows, self.now)

    def absorb(self, writes: Writes) -> None:
        self.rows.absorb(writes)
        self._unwritten.absorb(writes)
        for event in writes.events:
            if event.kind in _WITH_IN_FLIGHT:
                self._add_evidence(event)
        self._events += writes.events

    def log(self, event: Event) -> None:
        self._events.append(event)

    def forget(self) -> None:
        """Call this after deleting rows, so that no process goes on using its copies."""
        self.write()
        kills = self.rows.kills
        self.rows = row_cache.read_through(self.head.id)
        self.rows.kills = kills
        self._changed = True

    def expire(self) -> None:
        if self._next_expiry > self.now:
            return
        fleet_id = self.head.id
        permits = ActionRow.objects.filter(fleet_id=fleet_id, open_until__isnull=False)
        probes = TripRow.objects.filter(fleet_id=fleet_id, probe_until__isnull=False)
        due = permits.filter(open_until__lte=self.now).order_by("open_until").values_list("data", flat=True)
        lost = {action.id: action for action in map(codec.ACTION.load, due)}
        self.rows.actions.update(lost)
        row_cache.prefetch_calls(fleet_id, self.policy, self.rows, lost.values())
        ended = tuple(probes.filter(probe_until__lte=self.now).values_list("id", flat=True))
        self.now += 1
        self.absorb(decide(self.policy, self.rows, Expire(tuple(lost), ended), self.now).writes)
        self.write()
        ends = (permits.aggregate(at=Min("open_until"))["at"], probes.aggregate(at=Min("probe_until"))["at"])
        self._next_expiry = min(at or clock.NEVER for at in ends)
        self._changed = True

    def close(self) -> None:
        self.write()
        if self._events:
            audit.append(self.head.name, self._events)
        stamp = new_stamp() if self._changed else self.head.state_stamp
        added = self._counts + counts.of_events(self._events)
        if self._changed or added:
            counted = counts.added(self.head.counts, added)
            with connection.cursor() as cursor:
                cursor.execute(
                    "UPDATE store_fleet SET clock = %s, next_expiry = %s, state_stamp = %s, trips_stamp = %s,"
                    " counts = %s WHERE id = %s",
                    [self.now, self._next_expiry, stamp, self._trips_stamp, counted, self.head.id],
                )
        # Safe before the commit: if that fails, the database never has this stamp.
        row_cache.cached.keep(self.head.id, stamp, self.rows)

    def _apply(self, command: Command) -> Answer | BreakerError:
        try:
            result = decide(self.policy, self.rows, command, self.now + 1)
        except BreakerError as error:
            return error
        except DatabaseError:
            raise
        except Exception:
            logger.exception("A command could not be decided", extra={"fleet": self.head.name})
            return undecided()
        self.now = result.now
        self.absorb(result.writes)
        return result.answer

    def write(self) -> None:
        writes, self._unwritten = self._unwritten, Writes()
        if not writes:
            return
        fleet_id = self.head.id
        tables.SUBJECTS.write(fleet_id, writes.subjects)
        tables.ACTIONS.write(fleet_id, writes.actions)
        tables.MARKS.write(fleet_id, writes.marks)
        tables.TRIPS.write(fleet_id, writes.trips)
        self._evidence.note_written(writes.actions.values())
        ends = [action.expires_at for action in writes.actions.values() if action.state == "open"]
        ends += [
            trip.probe.ends_at for trip in writes.trips.values() if trip.probe and trip.state == "half_open"
        ]
        self._next_expiry = min([self._next_expiry, *filter(None, ends)])
        if writes.trips:
            self._trips_stamp = new_stamp()
        self._changed = True

    def _add_evidence(self, event: Event) -> None:
        self.write()
        trip = self.rows.trips[event.trip]
        if event.kind == "tripped" and trip:
            found = self._evidence.collect_evidence(trip)
            event.data.update(evidence.for_audit(found.in_flight, found.in_flight_count))
        else:
            event.data.update(evidence.for_audit(*self._evidence.in_flight(event.subject)))
