"""Sign-ins in the audit log. Anyone can fail one, and the log is kept for ever, so failures are bounded."""

from typing import Literal

from django.core.cache import cache
from django.db import transaction

from breaker.engine import clock
from breaker.engine.commands import SYSTEM, Actor
from breaker.store import audit
from breaker.store.models import Installation

Cause = Literal["wrong password", "wrong code", "deactivated", "unknown name", "single sign-on"]

# In an hour, for each cause by itself: guessed names must not crowd out a stolen password's wrong codes.
FAILURES_FOR_ONE_USER = 5
FAILURES_FOR_ALL_USERS = 20


def record_success(user: str, address: str, methods: str) -> None:
    audit.record("signed_in", Actor(user, "session"), address=address, methods=methods)


def record_failure(user: str, address: str, cause: Cause) -> None:
    """`user` is empty if unknown. The entry that reaches a bound says that later ones are left out."""
    hour = f"sign-in-failures {clock.now() // clock.HOUR} {cause}"
    bounds = {hour: FAILURES_FOR_ALL_USERS, f"{hour} for {user}": FAILURES_FOR_ONE_USER}
    if _is_reached(bounds):  # so that a flood takes no lock
        return
    with transaction.atomic():
        Installation.lock()
        if _is_reached(bounds):
            return
        for key in bounds:
            cache.set(key, cache.get(key, 0) + 1, timeout=clock.HOUR // clock.SECOND)
        note = {"note": "No more like it are logged here this hour."} if _is_reached(bounds) else {}
        audit.record("sign_in_failed", SYSTEM, user=user or None, address=address, cause=cause, **note)


def _is_reached(bounds: dict[str, int]) -> bool:
    return any(cache.get(key, 0) >= most for key, most in bounds.items())
