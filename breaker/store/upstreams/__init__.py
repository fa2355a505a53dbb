"""Upstreams: saved, listed and deleted. Their keys and headers are stored encrypted."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from breaker.engine.commands import Actor
from breaker.engine.errors import Conflict, Invalid, NotFound
from breaker.engine.values import parse_choice
from breaker.engine.wording import guess, quoted
from breaker.store import audit, encryption
from breaker.store.free_text import storable
from breaker.store.ledger import kill_cache
from breaker.store.models import Fleet, Installation, Upstream
from breaker.store.upstreams import cleaning

MOST_UPSTREAMS = 100  # in a fleet

UNREADABLE = "Its key was saved under another audit key. Put that one back, or give the upstream's key again."


@dataclass(frozen=True, repr=False)  # so that no log or traceback shows them
class Secrets:
    key: str = ""
    headers: dict[str, str] = field(default_factory=dict)


def save(
    fleet: Fleet,
    name: str,
    by: Actor,
    *,
    api: str,
    url: str,
    key: str | None = None,
    headers: Mapping[str, str] | None = None,
    tools: str = Upstream.Tools.ASK,
    passes: Iterable[str] = (),
) -> tuple[Upstream, bool]:
    """The upstream, and whether it is new. A `key` or `headers` of None keeps what is stored."""
    name = cleaning.name(name)
    chosen_api = parse_choice(api, "api", Upstream.Api.values)
    if chosen_api is None:
        raise Invalid("api is required.", field="api")
    settings = {
        "api": chosen_api,
        "url": cleaning.url(url, chosen_api),
        "tools": parse_choice(tools, "tools", Upstream.Tools.values) or Upstream.Tools.ASK.value,
        "passes": cleaning.passes(passes),
    }
    with transaction.atomic():
        installation = Installation.lock()
        stored = fleet.upstreams.filter(name=name).first()
        if stored is None and fleet.upstreams.count() >= MOST_UPSTREAMS:
            raise Conflict(f"A fleet has at most {MOST_UPSTREAMS} upstreams.", code="too_many", field="fleet")
        secrets = _secrets_to_save(stored, settings["url"], key, headers)
        changed = _changes(stored, settings, secrets) if stored else []
        if stored and not changed:
            return stored, False
        upstream, created = fleet.upstreams.update_or_create(
            name=name,
            defaults={**settings, **_columns(secrets), "updated_at": timezone.now(), "updated_by": by.name},
        )
        kill_cache.changed(installation)
        _log("upstream_created" if created else "upstream_changed", upstream, by, changed=changed)
    return upstream, created


@transaction.atomic
def delete(upstream: Upstream, by: Actor) -> None:
    installation = Installation.lock()
    if Upstream.objects.filter(id=upstream.id).delete()[0]:
        kill_cache.changed(installation)
        _log("upstream_deleted", upstream, by)


def listed() -> QuerySet[Upstream]:
    return Upstream.objects.select_related("fleet").order_by("fleet__name", "name")


def get(fleet_id: int, name: str) -> Upstream:
    wanted = storable(name).lower()
    in_fleet = listed().filter(fleet_id=fleet_id)
    if upstream := in_fleet.filter(name=wanted).first():
        return upstream
    hint = guess(wanted, list(in_fleet.values_list("name", flat=True)))
    raise NotFound(f"This fleet has no upstream named {quoted(wanted)}.{hint}")


def secrets_of(upstream: Upstream) -> Secrets:
    """Raises `encryption.Unreadable`."""
    return Secrets(**json.loads(encryption.decrypt(upstream.encrypted))) if upstream.encrypted else Secrets()


def problem(upstream: Upstream) -> str:
    """Why the proxy cannot use the upstream, or ""."""
    return UNREADABLE if upstream.encrypted and upstream.key_id != audit.key_id() else ""


def note_first_call(upstream_id: int) -> None:
    Upstream.objects.filter(id=upstream_id, first_call_at=None).update(first_call_at=timezone.now())


def _secrets_to_save(
    stored: Upstream | None, url: object, key: str | None, headers: Mapping[str, str] | None
) -> Secrets:
    """A stored secret is never sent to a new address, or whoever may edit an upstream could read it."""
    kept = Secrets()
    if stored:
        omitted = {"key": key is None and stored.has_key, "headers": headers is None and stored.header_names}
        if missing := next((name for name, is_omitted in omitted.items() if is_omitted), None):
            if stored.url != url:
                raise Invalid(f"A new url needs the {missing} again.", field=missing)
            try:
                kept = secrets_of(stored)
            except encryption.Unreadable:
                detail = f"Give the {missing} again: another audit key encrypted what is stored."
                raise Invalid(detail, field=missing) from None
    return Secrets(
        kept.key if key is None else cleaning.key(key),
        kept.headers if headers is None else cleaning.headers(headers),
    )


def _changes(stored: Upstream, settings: Mapping[str, object], secrets: Secrets) -> list[str]:
    """The names, as in the API, of the fields that differ."""
    changed = [name for name, value in settings.items() if getattr(stored, name) != value]
    try:
        before = asdict(secrets_of(stored))
    except encryption.Unreadable:
        before = {}
    changed += [name for name, value in asdict(secrets).items() if before.get(name) != value]
    return ["pass" if name == "passes" else name for name in changed]


def _columns(secrets: Secrets) -> dict[str, object]:
    return {
        "encrypted": "" if secrets == Secrets() else encryption.encrypt(json.dumps(asdict(secrets))),
        "key_id": audit.key_id(),
        "has_key": bool(secrets.key),
        "header_names": sorted(secrets.headers),
    }


def _log(kind: str, upstream: Upstream, by: Actor, changed: Iterable[str] = ()) -> None:
    data = {
        "name": upstream.name,
        "api": upstream.api,
        "url": upstream.url,
        "has_key": upstream.has_key,
        "header_names": upstream.header_names,
        "tools": upstream.tools,
        "pass": upstream.passes,
        **({"changed": list(changed)} if changed else {}),
    }
    audit.record(kind, by, fleet=upstream.fleet.name, **data)
