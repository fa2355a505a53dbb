"""Sends sign-ins to the server's log and to the audit log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from allauth.account.authentication import get_authentication_records
from allauth.account.signals import user_logged_in
from allauth.mfa.signals import authentication_failed
from django.contrib.auth.signals import user_logged_out, user_login_failed
from django.db import Error as DatabaseError
from django.dispatch import receiver
from django.http import HttpRequest

from breaker.store.accounts import sign_ins
from breaker.store.models import User
from dashboard.access.sources import address_of

logger = logging.getLogger(__name__)

METHODS = {
    "password": "a password",
    "password_reset": "a reset link",
    "socialaccount": "single sign-on",
    "totp": "an authenticator",
    "recovery_codes": "a recovery code",
}


def _log(level: int, event: str, request: HttpRequest, user: str, detail: str) -> None:
    address = address_of(request)
    fields = {"event": event, "user": user, "address": address}
    logger.log(level, "%s from %s: %s", user or "Someone", address, detail, extra=fields)


@contextmanager
def _audited_if_possible() -> Iterator[None]:
    """Whoever signs in may have come to stop an agent, so a failure to log it does not turn them away."""
    try:
        yield
    except DatabaseError as error:
        logger.error("Could not put a sign-in in the audit log: %s", error)


def refused(request: HttpRequest, user: str, cause: sign_ins.Cause, detail: str = "") -> None:
    """Only the server's log gets the `detail`, which a stranger may have written."""
    why = f"{cause}: {detail:.300}" if detail else cause
    _log(logging.WARNING, "sign_in_failed", request, user, f"failed to sign in ({why})")
    with _audited_if_possible():
        sign_ins.record_failure(user, address_of(request), cause)


@receiver(user_logged_in)
def _signed_in(request: HttpRequest, user: User, **_: Any) -> None:
    steps = (one.get("type", one["method"]) for one in get_authentication_records(request, user))
    methods = " and ".join(dict.fromkeys(METHODS.get(step, step) for step in steps))
    _log(logging.INFO, "signed_in", request, user.username, f"signed in with {methods}")
    with _audited_if_possible():
        sign_ins.record_success(user.username, address_of(request), methods)


@receiver(user_logged_out)
def _signed_out(request: HttpRequest, user: User | None, **_: Any) -> None:
    if user:
        _log(logging.INFO, "signed_out", request, user.username, "signed out")


@receiver(user_login_failed)
def _wrong_password(request: HttpRequest, credentials: dict[str, str], **_: Any) -> None:
    """A name that is nobody's is left out: it may be a password in the wrong field."""
    if user := User.objects.filter(username=credentials.get("username")).first():
        refused(request, user.username, "wrong password" if user.is_active else "deactivated")
    else:
        refused(request, "", "unknown name")


@receiver(authentication_failed)
def _wrong_code(request: HttpRequest, user: User, **_: Any) -> None:
    refused(request, user.username, "wrong code")
