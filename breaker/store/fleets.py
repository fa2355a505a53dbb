"""Fleets and their policies."""

import hashlib
import re
import secrets
from dataclasses import replace
from typing import NamedTuple

from django.db import IntegrityError, transaction

from breaker.engine.commands import Actor
from breaker.engine.errors import Conflict, Invalid, NotFound
from breaker.engine.parsing import parse_policy, starter_text
from breaker.engine.policy.model import Policy
from breaker.engine.state.events import Event
from breaker.store import ledger
from breaker.store.free_text import clean_reason, storable
from breaker.store.ledger import policy_cache
from breaker.store.ledger.backfill import Backfill
from breaker.store.models import Fleet, PolicyVersion
from breaker.store.models.fleets import new_stamp

LONGEST_NAME = 64

_NAME = re.compile(r"\w[\w.-]*")


class Saved(NamedTuple):
    fleet: Fleet
    version: PolicyVersion
    created: bool  # the fleet
    changed: bool  # the policy


def clean_name(text: str) -> str:
    name = text.strip().lower()
    if len(name) > LONGEST_NAME or not _NAME.fullmatch(name):
        raise Invalid(
            f'A fleet\'s name is up to {LONGEST_NAME} letters, digits, "_", "." and "-".', field="fleet"
        )
    return name


def get(name: str) -> Fleet:
    name = storable(name).lower()
    try:
        return Fleet.objects.get(name=name)
    except Fleet.DoesNotExist:
        raise NotFound(f'There is no fleet named "{name[:64]}".', field="fleet") from None


def policy_of(fleet: Fleet) -> Policy:
    """Cached: it costs a query only the first time that a process sees each version."""
    return policy_cache.policy_of(fleet)


def current_version(fleet: Fleet) -> PolicyVersion:
    return fleet.policies.get(number=fleet.policy_version)


def version_of(fleet: Fleet, number: int) -> PolicyVersion:
    if found := fleet.policies.filter(number=number).first():
        return found
    raise NotFound(f"The fleet {fleet.name} has the versions 1 to {fleet.policy_version}.")


def save(
    name: str,
    text: str | None,
    by: Actor,
    reason: str = "",
    *,
    source: str = "policy",
    based_on: int | None = None,
    throwaway: bool = False,
) -> Saved:
    """Set a fleet's policy, making the fleet if it is new. With no text, a new fleet gets the starter.

    `based_on` is the version that an editor showed: if another has come since, nothing is overwritten.
    Call it outside a transaction, or a new budget reads its history while agents wait.
    """
    name = clean_name(name)
    parsed = None if text is None else parse_policy(text, source)
    if not Fleet.objects.filter(name=name).exists():
        first = starter_text() if text is None else text
        try:
            with transaction.atomic():
                fleet = Fleet.objects.create(name=name, throwaway=throwaway)
                version = _activate(fleet, first, parsed or parse_policy(first), by, reason)
        except IntegrityError:
            pass  # somebody else made it just now
        else:
            assert version is not None
            return Saved(get(name), version, created=True, changed=True)
    while True:
        fleet = get(name)
        current = current_version(fleet)
        if text is None or parsed is None or text == current.text:
            return Saved(fleet, current, created=False, changed=False)
        _refuse_if_overtaken(current, based_on)
        if version := _activate(fleet, text, parsed, by, reason):
            return Saved(get(name), version, created=False, changed=True)


def preview(name: str, text: str | None, *, based_on: int | None = None) -> Saved:
    """What `save` would give or raise, with nothing stored."""
    fleet = Fleet.objects.filter(name=clean_name(name)).first()
    current = current_version(fleet) if fleet else None
    if fleet and current and text in (None, current.text):
        return Saved(fleet, current, created=False, changed=False)
    text = starter_text() if text is None else text
    parse_policy(text, "policy")
    if current:
        _refuse_if_overtaken(current, based_on)
    version = PolicyVersion(number=current.number + 1 if current else 1, text=text)
    return Saved(fleet or Fleet(name=clean_name(name)), version, created=fleet is None, changed=True)


def _refuse_if_overtaken(current: PolicyVersion, based_on: int | None) -> None:
    if based_on not in (None, current.number):
        detail = f"{current.author} has saved version {current.number} since you started editing."
        raise Conflict(detail, code="stale", field="policy")


def _activate(fleet: Fleet, text: str, parsed: Policy, by: Actor, reason: str) -> PolicyVersion | None:
    """None if another version got in first."""
    old = policy_of(fleet)
    number = old.version + 1
    slots = {one.key: old.slots.get(one.key) or f"{number}.{secrets.token_hex(3)}" for one in parsed.signals}
    policy = replace(parsed, version=number, slots=slots)
    new_budgets = Backfill(fleet, [budget for budget in policy.budgets if budget.key not in old.slots])
    new_budgets.read_history()
    with ledger.locked(fleet.name) as locked:
        if locked.policy.version != old.version:
            return None
        new_budgets.finish(locked)
        reason = clean_reason(reason)
        version = fleet.policies.create(number=number, text=text, slots=slots, author=by.name, reason=reason)
        Fleet.objects.filter(id=fleet.id).update(policy_version=number, policy_stamp=new_stamp())
        data = {"version": number, "mode": policy.mode, "sha256": hashlib.sha256(text.encode()).hexdigest()}
        locked.log(Event(kind="policy_changed", at=locked.now, by=by, reason=reason, data=data))
    return version
