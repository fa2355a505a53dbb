"""The public names of `accounts.tokens`."""

from breaker.store.accounts.tokens import (
    LAST_USE_PRECISION,
    create_for_agents,
    create_for_user,
    digest,
    find,
    note_use,
    revoke,
)

__all__ = [
    "LAST_USE_PRECISION",
    "create_for_agents",
    "create_for_user",
    "digest",
    "find",
    "note_use",
    "revoke",
]
