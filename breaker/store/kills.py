"""The kill switch. It takes no fleet's lock, so no amount of agents' traffic stands in its way."""

from django.db import transaction

from breaker.engine import clock
from breaker.engine.commands import Actor
from breaker.engine.errors import Conflict, NotFound, no_reason
from breaker.engine.names import FLEET, clean_subject, new_id
from breaker.store import audit, disk, fleets
from breaker.store.accounts.access import Access
from breaker.store.free_text import clean_reason, storable
from breaker.store.ledger import evidence, kill_cache
from breaker.store.models import Installation, Kill, Scope


def engage(by: Actor, fleet: str | None = None, subject: str = FLEET, reason: str = "") -> tuple[Kill, bool]:
    """Kill a subject in one fleet or all. Also says whether the kill is new, or this actor's was engaged."""
    subject = clean_subject(subject)
    covered = None if fleet is None else fleets.get(fleet)
    disk.make_room(for_stop=True)
    with transaction.atomic():
        installation = Installation.lock()
        if kill := Kill.objects.engaged().filter(fleet=covered, subject=subject, actor=by.name).first():
            return kill, False
        now = clock.now()
        kill = Kill.objects.create(
            id=new_id(now),
            fleet=covered,
            subject=subject,
            at=clock.to_datetime(now),
            actor=by.name,
            via=by.via,
            reason=clean_reason(reason),
        )
        kill_cache.changed(installation)
        _log("killed", kill, by, kill.reason)
    return kill, True


def engage_as(access: Access, fleet: str | None, subject: str, reason: str) -> list[tuple[Kill, bool]]:
    """With no fleet, someone who may not stop every fleet kills each one that they may stop."""
    access.require_anywhere(Scope.STOP)
    if fleet is not None or Scope.STOP in access.scopes_in(None):
        name = None if fleet is None else access.fleet(fleet, Scope.STOP).name
        return [engage(access.actor, name, subject, reason)]
    names = list(access.fleets(Scope.STOP).values_list("name", flat=True))
    with transaction.atomic():
        return [engage(access.actor, name, subject, reason) for name in names]


def release(kill_id: str, by: Actor, reason: str) -> Kill:
    reason = clean_reason(reason)
    if not reason:
        raise no_reason()
    with transaction.atomic():
        installation = Installation.lock()
        kill = Kill.objects.filter(id=storable(kill_id)).select_related("fleet").first()
        if kill is None:
            raise NotFound("There is no such kill.")
        if kill.released_at:
            raise Conflict(f"{kill.released_by} has already released this kill.", code="stale")
        kill.released_at = clock.to_datetime(clock.now())
        kill.released_by, kill.release_reason = by.name, reason
        kill.save()
        kill_cache.changed(installation)
        _log("released", kill, by, reason)
    return kill


def _log(kind: str, kill: Kill, by: Actor, reason: str) -> None:
    flying = evidence.for_audit(*evidence.in_flight(kill.fleet_id, kill.subject))
    fleet = kill.fleet.name if kill.fleet else ""
    audit.record(kind, by, fleet=fleet, subject=kill.subject, reason=reason, kill=kill.id, **flying)
