"""Puts what people do to their own second factor on the record."""

from typing import Any

from allauth.mfa import signals
from allauth.mfa.models import Authenticator
from django.dispatch import Signal, receiver

from breaker.engine.commands import Actor
from breaker.store.accounts import users
from breaker.store.models import User

TOTP, CODES = Authenticator.Type.TOTP, Authenticator.Type.RECOVERY_CODES
CHANGES = {
    (signals.authenticator_added, TOTP): "added",
    (signals.authenticator_removed, TOTP): "removed",
    (signals.authenticator_reset, CODES): "replaced",
    (signals.authenticator_used, CODES): "used",
}


@receiver([signal for signal, _ in CHANGES])
def note_change(signal: Signal, user: User, authenticator: Authenticator, **_: Any) -> None:
    if change := CHANGES.get((signal, authenticator.type)):
        users.note_change(user, Actor(user.username, "session"), **{str(authenticator.type): change})
