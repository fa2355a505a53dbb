"""Tokens: made, found by their secret, and revoked."""

import hashlib
import secrets
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from breaker.engine.commands import Actor
from breaker.engine.errors import Invalid
from breaker.engine.names import clean_name
from breaker.engine.wording import listed
from breaker.store import audit
from breaker.store.accounts.access import Access
from breaker.store.ledger import kill_cache
from breaker.store.models import Fleet, Installation, Scope, Token, User

LAST_USE_PRECISION = timedelta(minutes=1)
TOKENS_NAMED = 10


def create_for_agents(
    fleet: Fleet, by: Actor, agent: str = "", name: str = "", labels: dict[str, str] | None = None
) -> tuple[Token, str]:
    """The token and its secret, which cannot be had again. `labels` come from `parse_labels`."""
    pinned = clean_name(agent, "agent").lower() if agent.strip() else ""
    return _create("bka", by, name, fleet=fleet, agent=pinned, labels=labels or {})


def create_for_user(
    user: User, scopes: Collection[str], by: Actor, name: str = "", fleet: Fleet | None = None
) -> tuple[Token, str]:
    """With a fleet, the token works there alone."""
    wanted = {scope.strip().lower() for scope in scopes} - {""}
    if not wanted or not wanted <= set(Scope.values):
        raise Invalid(f"Choose scopes out of {', '.join(Scope.values)}.", field="scopes")
    access = Access(user)
    if beyond := sorted(wanted - (access.scopes_in(fleet) if fleet else access.scopes_anywhere)):
        who = user.username if user.is_active else "A deactivated user"
        where = f" in {fleet.name}" if fleet else ""
        raise Invalid(f"{who} may not have the scope {beyond[0]}{where}.", field="scopes")
    ordered = [scope for scope in Scope.values if scope in wanted]
    return _create("bkp", by, name, user=user, scopes=ordered, only_fleet=fleet)


def made_by(user: User) -> QuerySet[Token]:
    """The agent tokens that still work. They outlive their maker's access, who may have kept a copy."""
    made = Token.objects.filter(created_by=user.username, fleet__throwaway=False, revoked_at=None)
    return made.select_related("fleet").order_by("id")


def warnings_on_leaving(user: User, fleet: Fleet | None = None) -> list[str]:
    """For someone who has just lost their access to one fleet, or to all."""
    made = made_by(user).filter(fleet=fleet) if fleet else made_by(user)
    names = [f"{token} (number {token.id}, in {token.fleet})" for token in made[:TOKENS_NAMED]]
    if not names:
        return []
    more = [f"{count - TOKENS_NAMED} more"] if (count := made.count()) > TOKENS_NAMED else []
    which = listed([*names, *more], "and")
    return [
        f"Agent tokens that {user.username} made still work: {which}. Replace any that they may have kept."
    ]


def digest(secret: str) -> str:
    """A fast hash is enough: the secret has 256 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def find(secret: str) -> Token | None:
    """The token with this secret, unless it is revoked."""
    return (
        Token.objects.select_related("fleet", "user").filter(digest=digest(secret), revoked_at=None).first()
    )


def note_use(token: Token) -> None:
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at >= LAST_USE_PRECISION:
        token.last_used_at = now
        Token.objects.filter(id=token.id).update(last_used_at=now)


@transaction.atomic
def revoke(token: Token, by: Actor) -> None:
    installation = Installation.lock()
    if Token.objects.filter(id=token.id, revoked_at=None).update(revoked_at=timezone.now()):
        kill_cache.changed(installation)
        _log("token_revoked", token, by)


@transaction.atomic
def _create(prefix: str, by: Actor, name: str, **owner: Any) -> tuple[Token, str]:
    secret = f"{prefix}_{secrets.token_hex(32)}"
    name = clean_name(name, "name") if name.strip() else ""
    token = Token.objects.create(
        digest=digest(secret), hint=secret[:10], name=name, created_by=by.name, **owner
    )
    _log("token_created", token, by)
    return token, secret


def _log(kind: str, token: Token, by: Actor) -> None:
    audit.record(
        kind,
        by,
        fleet=token.fleet.name if token.fleet else "",
        token=token.id,
        name=token.name,
        agent=token.agent or None,
        user=token.user.username if token.user else None,
        scopes=token.scopes,
        **({"labels": token.labels} if token.labels else {}),
        **({"only_fleet": token.only_fleet.name} if token.only_fleet else {}),
    )
