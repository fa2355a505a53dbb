"""Dating rows back after a clock that had jumped ahead has been put right."""

from typing import NamedTuple

from msgspec import Raw, json
from msgspec.structs import replace

from breaker.engine.clock import NEVER, Instant
from breaker.engine.policy.model import Policy
from breaker.engine.quantities import Quantity
from breaker.engine.state import waits
from breaker.engine.state.actions import Action
from breaker.engine.state.holds import HOLD_LASTS, Hold
from breaker.engine.state.meters import NO_MEMORY, Mark, Meter
from breaker.engine.state.subjects import Subject
from breaker.engine.state.tally import EMPTY, Tally
from breaker.engine.state.totals import NO_CHART
from breaker.engine.state.trips import Trip
from breaker.engine.state.windows import Window


class Rewind(NamedTuple):
    """At `at`, the fleet's time went back `by` so much.

    Its last moment before that is taken to have been `at`, so nothing leaves a window sooner than it should.
    Each method returns a corrected copy of a row that is dated after `now`, and any other row as it is.
    """

    at: Instant
    by: int

    def moment(self, dated: Instant) -> Instant:
        return dated if dated <= self.at else min(dated - self.by, self.at)

    def subject(self, subject: Subject, policy: Policy, now: Instant) -> Subject:
        if max(subject.seen_at, subject.restarted_at, subject.first_at) <= now:
            return subject
        signals = policy.by_slot
        return replace(
            subject,
            first_at=self.moment(subject.first_at),
            seen_at=self.moment(subject.seen_at),
            restarted_at=self.moment(subject.restarted_at),
            near_at=subject.near_at and self.moment(subject.near_at),
            warned={rule: self.moment(at) for rule, at in subject.warned.items()},
            episodes={rule: (self.moment(at), count) for rule, (at, count) in subject.episodes.items()},
            budget_warnings={},
            waits=waits.merged((self.moment(start), self.moment(end)) for start, end in subject.waits),
            held=None,
            asked_at=self.moment(subject.asked_at),
            recent_json=Raw(json.encode([*map(self.moment, subject.recent)])),
            chart=NO_CHART if subject.chart.starts > now else subject.chart,
            meters={
                slot: self._meter(meter, signals[slot].window) if slot in signals else meter
                for slot, meter in subject.meters.items()
            },
        )

    def action(self, action: Action, now: Instant) -> Action:
        if max(action.number, action.booked_at or 0) <= now:
            return action
        number = self.moment(action.number)
        return replace(
            action,
            number=number,
            at=self.moment(action.at),
            expires_at=action.expires_at and action.expires_at - (action.number - number),
            booked_at=action.booked_at and self.moment(action.booked_at),
        )

    def mark(self, mark: Mark, now: Instant) -> Mark:
        if mark.at <= now:
            return mark
        at = self.moment(mark.at)
        keep_until = NEVER if mark.keep_until == NEVER else mark.keep_until - (mark.at - at)
        return replace(mark, at=at, keep_until=keep_until, tally=EMPTY)

    def trip(self, trip: Trip, now: Instant) -> Trip:
        """Its probe and its approvals end on time. What happened keeps its date, as in the audit log."""
        if (probe := trip.probe) and probe.started_at > now:
            started_at = self.moment(probe.started_at)
            ends_at = started_at + probe.ends_at - probe.started_at
            trip = replace(trip, probe=replace(probe, started_at=started_at, ends_at=ends_at))
        if any(one.signature.at > now for one in trip.pending):
            pending = (
                replace(one, signature=replace(one.signature, at=self.moment(one.signature.at)))
                for one in trip.pending
            )
            trip = replace(trip, pending=tuple(pending))
        return trip

    def hold(self, hold: Hold, now: Instant) -> Hold:
        """It lapses on time, and a later hold on the same action is known as the later one."""
        since = hold.until - HOLD_LASTS
        if since <= now:
            return hold
        return replace(hold, at=self.moment(hold.at), until=self.moment(since) + HOLD_LASTS)

    def _meter(self, meter: Meter, window: Window) -> Meter:
        """What the jump pushed out of a budget's window comes back."""
        ends = window.forgets(self.at)
        grants = (
            replace(grant, until=min(grant.until, ends), covered=self._tally(window, grant.covered))
            for grant in meter.grants
        )
        return replace(
            meter,
            tally=self._tally(window, meter.tally, meter.expired),
            expired=EMPTY,
            base=self._tally(window, meter.base),
            grants=tuple(grants),
            since=self.moment(meter.since),
            peaks=meter.peaks and {self.moment(at): peak for at, peak in meter.peaks.items()},
            samples=(),
            told={limit: min(until, ends) for limit, until in meter.told.items()},
            memory=NO_MEMORY,
        )

    def _tally(self, window: Window, *tallies: Tally) -> Tally:
        moved: dict[int, Quantity] = {}
        for tally in tallies:
            for dated, amount in tally.buckets().items():
                is_ahead = window.starts(dated) > self.at
                bucket = window.bucket(self.moment(window.starts(dated + 1) - 1)) if is_ahead else dated
                moved[bucket] = moved.get(bucket, 0) + amount
        oldest = window.oldest(self.at)
        return Tally.of({bucket: amount for bucket, amount in moved.items() if bucket >= oldest and amount})
