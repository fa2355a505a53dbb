"""Authenticators' keys and the seeds of recovery codes, which are stored encrypted."""

from typing import Any

from allauth.mfa.models import Authenticator
from django.db import transaction

from breaker.store import encryption

PREFIX = "encrypted:"  # release 1.0 stored them as they are, in base 32 or hex
SECRET_FIELDS = ("secret", "seed")  # of `Authenticator.data`


def encrypt(text: str) -> str:
    return PREFIX + encryption.encrypt(text)


def decrypt(stored: str) -> str:
    """Raises `encryption.Unreadable` for what was stored under another audit key."""
    return encryption.decrypt(stored.removeprefix(PREFIX)) if stored.startswith(PREFIX) else stored


def encrypt_stored() -> None:
    """Encrypt those that are not yet. The caller makes sure that this process has the log's audit key."""
    for pk, data in list(Authenticator.objects.values_list("pk", "data")):
        if _plain_fields(data):
            with transaction.atomic():  # read again, or a recovery code used just now would work twice
                for row in Authenticator.objects.select_for_update().filter(pk=pk):
                    row.data |= {name: encrypt(row.data[name]) for name in _plain_fields(row.data)}
                    row.save(update_fields=["data"])


def is_readable(authenticator: Authenticator) -> bool:
    try:
        for name in authenticator.data.keys() & SECRET_FIELDS:
            decrypt(authenticator.data[name])
    except encryption.Unreadable:
        return False
    return True


def locked_out() -> list[str]:
    """The people whose second factor was stored under another audit key."""
    factors = Authenticator.objects.select_related("user")
    return sorted({factor.user.username for factor in factors if not is_readable(factor)})


def _plain_fields(data: dict[str, Any]) -> list[str]:
    return [name for name in SECRET_FIELDS if name in data and not data[name].startswith(PREFIX)]
