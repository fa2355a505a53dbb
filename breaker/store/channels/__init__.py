"""Creates and deletes channels, decrypts their addresses, and says which do not work."""

import base64
import json
import secrets
from collections.abc import Collection
from typing import Any, Literal, NamedTuple

from django.db import transaction
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from breaker.engine.commands import Actor
from breaker.engine.errors import Conflict, Invalid, NotFound
from breaker.engine.names import clean_name
from breaker.store import audit, encryption
from breaker.store.accounts.access import Access
from breaker.store.audit import incidents, outbox
from breaker.store.channels import addresses
from breaker.store.models import Channel, Delivery, Fleet, Installation, Scope
from breaker.store.models.channels import PAGERS

MOST_CHANNELS = 50  # in a fleet: each costs a row for every event, written while agents wait
DEFAULT_REMIND_MINUTES = 30
LONGEST_REMIND_MINUTES = 7 * 24 * 60

DEFAULT_EVENTS = (
    "tripped",
    "would_trip",
    "budget_warning",
    "approval_given",
    "probe_started",
    "probe_ended",
    "reauthorized",
    "held",
    "hold_approved",
    "hold_denied",
    "hold_expired",
    "killed",
    "released",
    *outbox.ALARMS,
)
PAGER_EVENTS = (*incidents.OPENING_KINDS, *outbox.ALARMS)

UNREADABLE = "Its address was saved under another audit key. Put that key back, or add the channel again."


class Credentials(NamedTuple):
    url: str
    secret: str | None  # signs webhooks


class ChannelWarning(NamedTuple):
    code: Literal["no_channel", "failing", "unreadable"]
    fleet: str
    text: str


def create(
    fleet: Fleet,
    url: str,
    by: Actor,
    events: Collection[str] | None = None,
    name: str = "",
    remind_minutes: int | None = None,
    *,
    hears_installation: bool = True,
) -> tuple[Channel, str | None]:
    """The channel and, for a webhook, its signing secret, which is not shown again."""
    address = addresses.read(url)
    is_webhook = address.kind == Channel.Kind.WEBHOOK
    if address.service in PAGERS:  # which remind people by themselves
        events, remind_minutes = events or PAGER_EVENTS, remind_minutes or 0
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}" if is_webhook else None
    channel = Channel(
        fleet=fleet,
        name=clean_name(name, "name") if name.strip() else "",
        kind=address.kind,
        service=address.service,
        sealed=encryption.encrypt(json.dumps(Credentials(address.url, secret)._asdict())),
        key_id=audit.key_id(),
        fingerprint=encryption.fingerprint(address.url),
        events=_clean_events(events or DEFAULT_EVENTS),
        remind_minutes=_clean_reminder(remind_minutes, is_webhook),
        created_by=by.name,
        hears_installation=hears_installation,
    )
    with transaction.atomic():
        Installation.lock()
        if fleet.channels.count() >= MOST_CHANNELS:
            raise Conflict(f"A fleet has at most {MOST_CHANNELS} channels.", code="too_many", field="fleet")
        channel.save()
        _log("channel_created", channel, by)
    return channel, secret


def create_as(access: Access, fleet: Fleet, url: str, **options: Any) -> tuple[Channel, str | None]:
    """A channel tells no more than the person who adds it may read."""
    if not set(options.get("events") or ()).isdisjoint(audit.INSTALLATION_KINDS):
        access.require(Scope.ADMIN, None)
    return create(fleet, url, access.actor, hears_installation=access.sees_every_fleet, **options)


@transaction.atomic
def delete(channel: Channel, by: Actor) -> None:
    """What it has not delivered goes with it."""
    Installation.lock()  # the outbox is written under this lock, and must not name a channel that has gone
    # Django deletes the deliveries first. A sender locks the channel first, so the two could deadlock.
    if found := Channel.objects.select_for_update().filter(id=channel.id).first():
        found.delete()
        _log("channel_deleted", channel, by)


def listed() -> QuerySet[Channel]:
    """Each with its fleet, and the number of events `pending`."""
    waiting = Delivery.objects.pending().filter(channel=OuterRef("id"))
    count = waiting.values("channel").annotate(count=Count("id")).values("count")
    return Channel.objects.select_related("fleet").annotate(pending=Coalesce(Subquery(count), 0))


def get(channel_id: int) -> Channel:
    if channel := listed().filter(id=channel_id).first():
        return channel
    raise NotFound("There is no such channel.")


def exists(fleet: Fleet, url: str, name: str) -> bool:
    fingerprint = encryption.fingerprint(addresses.read(url).url)
    return fleet.channels.filter(fingerprint=fingerprint, name=name).exists()


def credentials(channel: Channel) -> Credentials:
    """Raises `encryption.Unreadable`."""
    return Credentials(**json.loads(encryption.decrypt(channel.sealed)))


def problem(channel: Channel) -> str:
    """Why the channel does not work, or "" if it did when it was last used."""
    return UNREADABLE if channel.key_id != audit.key_id() else channel.error


def warnings(fleet: Fleet | None = None) -> list[ChannelWarning]:
    """Why a trip in this fleet, or in any, might reach nobody. Two small queries at most."""
    fleets = {fleet.id: fleet.name} if fleet else dict(Fleet.objects.real().values_list("id", "name"))
    channels = fleet.channels.all() if fleet else Channel.objects.filter(fleet__throwaway=False)
    found, unheard = [], dict(fleets)
    for channel in channels.defer("sealed").order_by("id"):
        if "tripped" in channel.events:
            unheard.pop(channel.fleet_id, None)
        if (why := problem(channel)) and (name := fleets.get(channel.fleet_id)):
            text = f'The channel "{channel}" of {name} is failing. {why}'
            found.append(ChannelWarning("unreadable" if why == UNREADABLE else "failing", name, text))
    for name in unheard.values():
        text = f"Nobody is told when a breaker trips in {name}. Add a channel."
        found.append(ChannelWarning("no_channel", name, text))
    return found


def _clean_events(events: Collection[str]) -> list[str]:
    wanted = dict.fromkeys(event.strip().lower() for event in events)
    if not wanted.keys() <= set(audit.KINDS):
        raise Invalid(f"Choose events out of {', '.join(audit.KINDS)}.", field="events")
    return list(wanted)


def _clean_reminder(minutes: int | None, is_webhook: bool) -> int:
    if minutes is None:
        return 0 if is_webhook else DEFAULT_REMIND_MINUTES
    if minutes and is_webhook:
        raise Invalid("Reminders are for people. A webhook is sent each event once.", field="remind_minutes")
    if not 0 <= minutes <= LONGEST_REMIND_MINUTES:
        raise Invalid(f"Give from 0 (never) to {LONGEST_REMIND_MINUTES} minutes.", field="remind_minutes")
    return minutes


def _log(kind: str, channel: Channel, by: Actor) -> None:
    audit.record(
        kind,
        by,
        fleet=channel.fleet.name,
        channel=channel.id,
        name=channel.name,
        service=channel.service,
        events=channel.events,
    )
