"""Encrypts the secrets that must be read again, so that a database or a backup alone gives none away.

The key is derived from the audit key, because every server and every restore is already held to that one.
"""

import base64
import hmac
from typing import TYPE_CHECKING

from django.conf import settings

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


class Unreadable(Exception):
    """Encrypted with another key, or damaged."""


def encrypt(text: str, password: str = "") -> str:
    """With a `password`, reading it takes both that and the server's key."""
    return _cipher(password).encrypt(text.encode()).decode()


def decrypt(encrypted: str, password: str = "") -> str:
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(password).decrypt(encrypted.encode()).decode()
    except InvalidToken:
        raise Unreadable from None


def fingerprint(text: str) -> str:
    """Tells whether two secrets are equal. Without the key it cannot be used to guess one."""
    return hmac.digest(_key("fingerprints"), text.encode(), "sha256").hex()


def _cipher(password: str) -> "Fernet":
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(_key(f"sealing{password}")))


def _key(purpose: str) -> bytes:
    # Audit entries are JSON objects, so no entry's signature can equal one of these keys.
    return hmac.digest(settings.BREAKER_AUDIT_KEY.encode(), f"key for {purpose}".encode(), "sha256")
