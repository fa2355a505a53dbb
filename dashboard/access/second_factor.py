"""Authenticator apps: their keys are encrypted, and what people do to their own is logged."""

from typing import Any

from allauth.core import context
from allauth.mfa import signals
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.forms import ActivateTOTPForm
from allauth.mfa.totp.internal.auth import SECRET_SESSION_KEY
from django.core.exceptions import ValidationError
from django.dispatch import Signal, receiver

from breaker.engine.commands import Actor
from breaker.store.accounts import second_factors, users
from breaker.store.encryption import Unreadable
from breaker.store.models import User

TOTP, CODES = Authenticator.Type.TOTP, Authenticator.Type.RECOVERY_CODES
CHANGES = {
    (signals.authenticator_added, TOTP): "added",
    (signals.authenticator_removed, TOTP): "removed",
    (signals.authenticator_reset, CODES): "replaced",
    (signals.authenticator_used, CODES): "used",
}


class SecondFactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return second_factors.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return second_factors.decrypt(encrypted_text)
        except Unreadable:
            raise ValidationError(
                "Breaker can no longer read your authenticator's key. Ask an administrator to remove it."
            ) from None


class SetUpForm(ActivateTOTPForm):  # type: ignore[misc]
    """Keeps its key when the page is loaded again, as a phone does after a visit to the authenticator app."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        session = context.request.session
        shown = session.get(SECRET_SESSION_KEY)
        super().__init__(*args, **kwargs)
        if shown:
            self.secret = session[SECRET_SESSION_KEY] = shown


@receiver([signal for signal, _ in CHANGES])
def note_change(signal: Signal, user: User, authenticator: Authenticator, **_: Any) -> None:
    if change := CHANGES.get((signal, authenticator.type)):
        users.note_change(user, Actor(user.username, "session"), **{str(authenticator.type): change})
