"""Drills prove the live installation: they drive the running server, but never touch a real fleet's state."""

import logging
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from breaker.engine.commands import SYSTEM, Actor
from breaker.engine.errors import Conflict
from breaker.engine.names import FLEET
from breaker.jobs.drills import checks, sandbox
from breaker.jobs.drills.checks import Check
from breaker.store import audit, fleets
from breaker.store.models import Drill, DrillSchedule, Fleet

logger = logging.getLogger(__name__)

# A scheduled drill that is cut short runs again this soon, rather than after a whole interval.
RETRY = timedelta(minutes=10)
# A scheduled drill waits this long for a server that is starting, before it fails and wakes someone.
PATIENCE_SECONDS = 60


def run(fleet: Fleet, by: Actor, url: str | None = None, *, patience_seconds: float = 0) -> Drill:
    if sandbox.is_killed_everywhere(FLEET):
        raise Conflict("A kill of all fleets is engaged. It stops drills too, until it is released.")
    sandbox.clear_leftovers()
    version = fleets.current_version(fleet)
    done = list(checks.run_all(version.text, url or sandbox.server_url(), patience_seconds))
    failed = [check for check in done if check.result == "failed"]
    with transaction.atomic():
        drill = fleet.drills.create(
            actor=by.name,
            policy_version=version.number,
            passed=not failed,
            summary=_summary(done, failed),
            checks=[check._asdict() for check in done],
        )
        audit.record(
            "drill_failed" if failed else "drill_passed",
            by,
            fleet=fleet.name,
            detail=drill.summary,
            policy_version=version.number,
            failed=[check.name for check in failed],
            skipped=[check.name for check in done if check.result == "skipped"],
        )
    return drill


@transaction.atomic
def schedule(fleet: Fleet, every_hours: int | None, by: Actor) -> None:
    """The first drill of a new schedule is due at once. None ends the schedule."""
    if every_hours:
        fields = {"every_hours": every_hours, "due_at": timezone.now()}
        DrillSchedule.objects.update_or_create(fleet=fleet, defaults=fields)
    else:
        DrillSchedule.objects.filter(fleet=fleet).delete()
    audit.record("drill_scheduled", by, fleet=fleet.name, every_hours=every_hours)


def run_due() -> None:
    """One drill a run, so that the job stays short."""
    now = timezone.now()
    first = DrillSchedule.objects.filter(due_at__lte=now).select_related("fleet").order_by("due_at").first()
    if first is None or sandbox.is_killed_everywhere(FLEET):
        return
    same = DrillSchedule.objects.filter(pk=first.pk)
    if not same.filter(due_at=first.due_at).update(due_at=now + RETRY):
        return  # another process has taken it
    try:
        drill = run(first.fleet, SYSTEM, patience_seconds=PATIENCE_SECONDS)
    except Conflict:
        return  # a kill of all fleets came in between
    same.filter(due_at=now + RETRY).update(due_at=now + timedelta(hours=first.every_hours))
    if not drill.passed:
        logger.error("%s", drill.summary, extra={"fleet": first.fleet.name})


def _summary(done: list[Check], failed: list[Check]) -> str:
    if failed:
        more = f" {len(failed) - 1} more failed too." if len(failed) > 1 else ""
        return f"The drill failed at {failed[0].name}. {failed[0].detail}{more}"
    passed = sum(check.result == "passed" for check in done)
    skipped = len(done) - passed
    unproven = f" {skipped} rule{'' if skipped == 1 else 's'} could not be provoked." if skipped else ""
    return f"The drill passed {passed} checks.{unproven}"
