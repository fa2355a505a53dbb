"""Drills prove the live installation: they drive the running server, but never touch a real fleet's state."""

import logging
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from breaker.engine.commands import SYSTEM, Actor
from breaker.engine.errors import Conflict
from breaker.jobs.drills import checks, stage
from breaker.jobs.drills.checks import Check
from breaker.store import audit, fleets
from breaker.store.models import Drill, DrillSchedule, Fleet, Kill

logger = logging.getLogger(__name__)


def run(fleet: Fleet, by: Actor, url: str | None = None) -> Drill:
    if _all_fleets_are_killed():
        raise Conflict("A kill of all fleets is engaged. It stops drills too, until it is released.")
    stage.clear_leftovers()
    version = fleets.current_version(fleet)
    done = list(checks.run_all(version.text, url or stage.server_url()))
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
    DrillSchedule.objects.filter(fleet=fleet).delete()
    if every_hours:
        DrillSchedule.objects.create(fleet=fleet, every_hours=every_hours)
    audit.record("drill_scheduled", by, fleet=fleet.name, every_hours=every_hours)


def run_due() -> None:
    """One drill a run, so that the job stays short."""
    now = timezone.now()
    due = DrillSchedule.objects.filter(due_at__lte=now)
    first = due.select_related("fleet").order_by("due_at").first()
    if first is None or _all_fleets_are_killed():
        return
    is_ours = due.filter(pk=first.pk).update(due_at=now + timedelta(hours=first.every_hours))
    if is_ours and not (drill := run(first.fleet, SYSTEM)).passed:
        logger.error("%s", drill.summary, extra={"fleet": first.fleet.name})


def _all_fleets_are_killed() -> bool:
    return Kill.objects.engaged().filter(fleet=None, subject="fleet").exists()


def _summary(done: list[Check], failed: list[Check]) -> str:
    if failed:
        more = f" {len(failed) - 1} more failed too." if len(failed) > 1 else ""
        return f"The drill failed at {failed[0].name}. {failed[0].detail}{more}"
    passed = sum(check.result == "passed" for check in done)
    skipped = len(done) - passed
    unproven = f" {skipped} rule{'' if skipped == 1 else 's'} could not be provoked." if skipped else ""
    return f"The drill passed {passed} checks.{unproven}"
