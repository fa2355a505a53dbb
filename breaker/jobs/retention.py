"""Deletes what no decision needs any more, in batches small enough that agents do not notice.

Trips, kills, policies, spend totals and the audit log are never deleted. Nor is a subject that is stopped,
or whose meters still count something. Ages are by the trusted time, so a clock that jumps ahead deletes
nothing.
"""

import time
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db.models import QuerySet
from django.utils import timezone

from breaker.engine import clock
from breaker.engine.names import FLEET
from breaker.engine.policy.model import Policy
from breaker.store import fleets, ledger, trusted_time
from breaker.store.models import (
    ActionRow,
    CacheEntry,
    Fleet,
    HoldRow,
    MarkRow,
    RunCost,
    StoredAnswer,
    SubjectRow,
)

BATCH_SIZE = 500
PAUSE_SECONDS = 0.02
# A large backlog is spread over several runs, so that the job does not look stalled.
RUN_SECONDS = 45


def forget_actions() -> None:
    deadline = time.monotonic() + RUN_SECONDS
    cutoff, now = _cutoff(), trusted_time.now()
    for fleet in Fleet.objects.real().order_by("?"):
        old = ActionRow.objects.filter(fleet=fleet, number__lt=cutoff, open_until=None).order_by("number")
        lapsed = MarkRow.objects.filter(fleet=fleet, keep_until__lte=now).order_by("keep_until")
        # A day earlier than the actions, so that no time zone loses the costs of a retained one.
        costs = RunCost.objects.filter(fleet=fleet, day__lt=clock.to_datetime(cutoff - clock.DAY).date())
        holds = HoldRow.objects.filter(fleet=fleet, at__lt=clock.to_datetime(cutoff), lapses_at=None)
        for rows in (old, holds, lapsed, costs):
            while time.monotonic() < deadline and _delete_batch(fleet, rows):
                time.sleep(PAUSE_SECONDS)


def forget_subjects() -> None:
    cutoff = _cutoff()
    for fleet in Fleet.objects.real():
        idle = SubjectRow.objects.filter(fleet=fleet, seen_at__lt=cutoff).exclude(name=FLEET)
        for batch in _batches(idle):
            if not _forgettable(fleet, fleets.policy_of(fleet), batch):
                continue
            with ledger.locked(fleet.name) as locked:
                locked.write()
                # Judged again under the lock: a subject may have come back, or been paused.
                names = _forgettable(
                    fleet, locked.policy, list(idle.filter(id__in=[row.id for row in batch]))
                )
                idle.filter(name__in=names).delete()
                MarkRow.objects.filter(fleet=fleet, subject__in=names).delete()
                locked.forget()
            time.sleep(PAUSE_SECONDS)


def forget_sessions() -> None:
    SessionStore.clear_expired()


def forget_cached() -> None:
    CacheEntry.objects.filter(expires__lte=timezone.now()).delete()


def forget_answers() -> None:
    StoredAnswer.objects.lapsed(trusted_time.as_datetime()).delete()


def _cutoff() -> clock.Instant:
    days: int = settings.BREAKER_RETENTION_DAYS
    return trusted_time.now() - days * clock.DAY


def _delete_batch(fleet: Fleet, rows: QuerySet[Any]) -> bool:
    if not rows.exists():
        return False
    with ledger.locked(fleet.name) as locked:
        locked.write()
        rows.model.objects.filter(id__in=list(rows.values_list("id", flat=True)[:BATCH_SIZE])).delete()
        locked.forget()
    return True


def _batches(rows: QuerySet[SubjectRow]) -> Iterator[list[SubjectRow]]:
    after = 0
    while batch := list(rows.filter(id__gt=after).order_by("id")[:BATCH_SIZE]):
        yield batch
        after = batch[-1].id


def _forgettable(fleet: Fleet, policy: Policy, rows: list[SubjectRow]) -> set[str]:
    now = trusted_time.now()
    names = {row.name for row in rows if not row.subject.trip and not _still_counts(policy, row, now)}
    lasting = [name for name in names if not name.startswith("run:")]
    marks = MarkRow.objects.filter(fleet=fleet, subject__in=lasting, keep_until__gt=now)
    return names - set(marks.values_list("subject", flat=True).distinct())


def _still_counts(policy: Policy, row: SubjectRow, now: clock.Instant) -> bool:
    for signal in policy.signals:
        meter = row.subject.meters.get(signal.slot)
        # For a run, "for ever" means until it ends, and one that has been idle this long has ended.
        if meter is None or (row.kind == "run" and signal.window.kind == "forever"):
            continue
        is_granted = any(grant.until > now for grant in meter.grants)
        if meter.reserved or is_granted or meter.tally.total(signal.window, now):
            return True
    return False
