"""Applying commands to a fleet: lock, expire, prefetch, decide, upsert, commit."""

import logging
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from django.db import Error as DatabaseError
from django.db import transaction
from django.db.models import Min

from breaker.engine import clock
from breaker.engine.answers import Answer, Refusal
from breaker.engine.commands import Ask, Asks, Command, Expire
from breaker.engine.decide import decide
from breaker.engine.decisions import booking
from breaker.engine.decisions.draft import Draft
from breaker.engine.errors import BreakerError, NotFound, undecided
from breaker.engine.rewind import Rewind
from breaker.engine.state.events import Event
from breaker.engine.state.holds import UNFINISHED
from breaker.engine.state.rows import Writes
from breaker.store import audit, codec, locks
from breaker.store.ledger import (
    counts,
    evidence,
    heads,
    holds,
    kill_cache,
    policy_cache,
    rewinding,
    row_cache,
    tables,
)
from breaker.store.ledger.heads import Head
from breaker.store.models import ActionRow, Fleet, Installation, TripRow
from breaker.store.models.fleets import new_stamp
from breaker.store.spend import totals

logger = logging.getLogger(__name__)

EXPIRED_PER_STEP = 50
FLEETS_PER_STEP = 10
STEP_PAUSE_SECONDS = 0.01
EXPIRY_RUN_SECONDS = 20  # a backlog is spread over several runs, so that the job does not look stalled

_WITH_IN_FLIGHT = frozenset({"tripped", "probe_started", "reauthorized"})

Answers = list[Answer | BreakerError]


class AuditLogLocked(Exception):
    """These fleets have something to log, and someone else is writing the log. Nothing was committed."""

    def __init__(self, fleets: list[str]) -> None:
        self.fleets = fleets


def apply(fleet: str, commands: Sequence[Command]) -> Answers:
    """Decide the commands in order and commit them together. One that fails spoils no other."""
    with locked(fleet) as ledger:
        return ledger.apply(commands)


def apply_together(commands: Mapping["Ledger", Sequence[Command]]) -> dict["Ledger", Answers]:
    """Decide the commands of several locked fleets, which share their queries."""
    wanted = {one.head.id: row_cache.Wanted.by(its, one.policy, one.rows) for one, its in commands.items()}
    row_cache.prefetch(wanted)
    return {one: one.decide(its, wanted[one.head.id].ids) for one, its in commands.items()}


def expire_due() -> None:
    """Record what has expired in quiet fleets, a step of each in turn. Decisions take steps too."""
    deadline = time.monotonic() + EXPIRY_RUN_SECONDS
    while time.monotonic() < deadline:
        stepped = False
        due = list(Fleet.objects.filter(next_expiry__lte=clock.now()).values_list("name", flat=True))
        for start in range(0, len(due), FLEETS_PER_STEP):
            with suppress(AuditLogLocked):
                with locked_if_free(due[start : start + FLEETS_PER_STEP]) as ledgers:
                    pass
                stepped |= bool(ledgers)
            time.sleep(STEP_PAUSE_SECONDS)
        if not stepped:
            return


@contextmanager
def locked(fleet: str) -> Iterator["Ledger"]:
    """A transaction that holds the fleet's lock. Nothing else may change its rows."""
    with transaction.atomic(savepoint=False):
        if ledgers := _open(locks.outwait(partial(heads.lock, [fleet], wait=True))):
            yield ledgers[0]
            _close(ledgers)
    if not ledgers:
        raise NotFound(f'There is no fleet named "{fleet}".', field="fleet")


@contextmanager
def locked_if_free(fleets: Collection[str], *, wait: bool = False) -> Iterator[dict[str, "Ledger"]]:
    """One transaction on those of the fleets that nobody else has locked. It may raise `AuditLogLocked`.

    With `wait`, it queues for the fleets and the log instead, until the database's time-out.
    """
    with transaction.atomic():
        ledgers = _open(heads.lock(fleets, wait=wait))
        yield {one.head.name: one for one in ledgers}
        logging_fleets = [one.head.name for one in ledgers if one.events]
        if logging_fleets and not Installation.try_lock(wait=wait):
            raise AuditLogLocked(logging_fleets)
        _close(ledgers)


def _open(locked_heads: list[Head]) -> list["Ledger"]:
    policy_cache.prefetch(locked_heads)
    ledgers = [Ledger(head) for head in locked_heads]
    due = [one for one in ledgers if one.is_due]
    for one in due:
        one.expire(max(EXPIRED_PER_STEP // len(due), 1))
    return ledgers


def _write(ledgers: Sequence["Ledger"]) -> None:
    writes = {one.head.id: taken for one in ledgers if (taken := one.take_writes())}
    tables.SUBJECTS.write_many({key: one.subjects for key, one in writes.items()})
    tables.ACTIONS.write_many({key: one.actions for key, one in writes.items()})
    tables.MARKS.write_many({key: one.marks for key, one in writes.items()})
    tables.TRIPS.write_many({key: one.trips for key, one in writes.items()})
    for key, one in writes.items():
        if one.holds:
            holds.write(key, one)
    totals.write(one.spend for one in ledgers)


def _close(ledgers: Sequence["Ledger"]) -> None:
    _write(ledgers)
    new_heads = {one: one.new_head() for one in ledgers}
    heads.save([head for one, head in new_heads.items() if head is not one.head])
    for one, head in new_heads.items():
        if one.events:
            audit.append(head.name, one.events)
        # Safe before the commit: if that fails, the database never has this stamp.
        row_cache.cached.keep(head.id, head.state_stamp, one.rows)


class Ledger:
    """A locked fleet."""

    def __init__(self, head: Head) -> None:
        now = clock.now()
        self.head = head = rewinding.detect(head, now)
        self.policy = policy_cache.policy_of(head)
        self.kill_cache = kill_cache.current(head.latches_stamp)
        self.rows = row_cache.cached.take(head.id, head.state_stamp)
        self.now = max(now, head.clock)
        self.events: list[Event] = []
        self.spend = totals.Changes(head.id, self.policy.days)
        self._next_expiry = head.next_expiry
        self._trips_stamp = head.trips_stamp
        self._unwritten = Writes()
        self._counts: Counter[str] = Counter()
        self._evidence = evidence.EvidenceCollector(head.id)
        self._changed = False
        self._rewinding = bool(head.rewinding)
        self._prepare_rows()

    @property
    def is_due(self) -> bool:
        """Whether something may have expired that is not recorded yet."""
        return self._next_expiry <= self.now

    def apply(self, commands: Sequence[Command]) -> Answers:
        return apply_together({self: commands})[self]

    def decide(self, commands: Sequence[Command], action_ids: Sequence[str]) -> Answers:
        if self.is_due:  # a permit that a command names does not wait behind the backlog
            self._expire(Expire(tuple(action_ids)))
        answers = [self._apply(command) for command in commands]
        self._counts.update(counts.of(answers))
        return answers

    def draft(self) -> Draft:
        """For changing rows outside a command. Hand its writes to `absorb`."""
        return Draft(self.policy, self.rows, self.now)

    def absorb(self, writes: Writes) -> None:
        for action in writes.actions.values():
            self.spend.book(action, self.rows.actions.get(action.id))
        self.rows.absorb(writes)
        self._unwritten.absorb(writes)
        for event in writes.events:
            if event.kind in _WITH_IN_FLIGHT:
                self._add_evidence(event)
        self.events += writes.events

    def log(self, event: Event) -> None:
        self.events.append(event)

    def forget(self) -> None:
        """Call this after deleting rows, so that no process goes on using its copies."""
        self.write()
        self.rows = row_cache.read_through(self.head.id)
        self._prepare_rows()
        self._changed = True

    def expire(self, limit: int) -> None:
        """Record up to `limit` permits, probes and holds that have run out. Other permits stay reserved."""
        if self._rewinding:
            self._rewind(limit)
        fleet_id = self.head.id
        permits = ActionRow.objects.filter(fleet_id=fleet_id, open_until__isnull=False)
        probes = TripRow.objects.filter(fleet_id=fleet_id, probe_until__isnull=False)
        due = permits.filter(open_until__lte=self.now).order_by("open_until").values_list("data", flat=True)
        lost = {action.id: action for action in map(codec.ACTION.load, due[:limit])}
        self.rows.actions.update(lost)
        row_cache.prefetch({fleet_id: row_cache.Wanted(self.policy, self.rows, [*lost.values()], [])})
        ended = tuple(probes.filter(probe_until__lte=self.now).values_list("id", flat=True)[:limit])
        lapsed = holds.due(fleet_id, self.now, limit)
        self.rows.holds.update(lapsed)
        self._expire(Expire(tuple(lost), ended, tuple(lapsed)))
        self.write()
        ends = (permits.aggregate(at=Min("open_until"))["at"], probes.aggregate(at=Min("probe_until"))["at"])
        self._next_expiry = (
            0 if self._rewinding else min(at or clock.NEVER for at in (*ends, holds.next_lapse(fleet_id)))
        )
        self._changed = True

    def new_head(self) -> Head:
        """The fleet's row as it must be saved, or `head` itself if nothing has changed."""
        added = self._counts + counts.of_events(self.events) if self.events else +self._counts
        if not (self._changed or added):
            return self.head
        return self.head._replace(
            clock=self.now,
            next_expiry=self._next_expiry,
            state_stamp=new_stamp() if self._changed else self.head.state_stamp,
            trips_stamp=self._trips_stamp,
            counts=counts.added(self.head.counts, added),
            rewinding=self._rewinding,
        )

    def _rewind(self, limit: int) -> None:
        writes, is_done = rewinding.step(self.head, self.policy, self.now, self.spend, limit)
        self._rewinding = not is_done
        self.absorb(writes)
        self.forget()

    def _prepare_rows(self) -> None:
        self.rows.kills = self.kill_cache.kills_of(self.head.id)
        self.rows.released_kills = partial(self.kill_cache.released, self.head.id)
        # Rows may be dated in the future until the clock is back where it had been.
        rewind = Rewind(self.head.rewound_at, self.head.rewound_by)
        if self.head.clock < rewind.at + rewind.by:
            rewinding.correct_on_reading(self.rows, rewind, self.policy, lambda: self.now)

    def _expire(self, command: Expire) -> None:
        self.now += 1
        self.absorb(decide(self.policy, self.rows, command, self.now).writes)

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
        if isinstance(result.answer, Refusal) and isinstance(command, Ask | Asks):
            first = command.items[0] if isinstance(command, Asks) else command
            self.spend.refuse(result.answer, booking.estimated_cost(self.draft(), first), self.now)
        return result.answer

    def write(self) -> None:
        _write([self])

    def take_writes(self) -> Writes | None:
        """What has changed since the last call, for the caller to write."""
        writes, self._unwritten = self._unwritten, Writes()
        if not writes:
            return None
        self._evidence.note_written(writes.actions.values())
        ends = [action.expires_at for action in writes.actions.values() if action.state == "open"]
        ends += [
            trip.probe.ends_at for trip in writes.trips.values() if trip.probe and trip.state == "half_open"
        ]
        ends += [hold.until for hold in writes.holds.values() if hold.state in UNFINISHED]
        self._next_expiry = min([self._next_expiry, *filter(None, ends)])
        # The stamp wakes asks that wait for a hold too. A new hold concerns none of them.
        if writes.trips or any(hold.state != "waiting" for hold in writes.holds.values()):
            self._trips_stamp = new_stamp()
        self._changed = True
        return writes

    def _add_evidence(self, event: Event) -> None:
        self.write()
        trip = self.rows.trips[event.trip]
        if event.kind == "tripped" and trip:
            found = self._evidence.collect_evidence(trip)
            event.data.update(evidence.for_audit(found.in_flight, found.in_flight_count))
        else:
            event.data.update(evidence.for_audit(*self._evidence.in_flight(event.subject)))
