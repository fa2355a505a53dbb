"""The public names of `accounts.users`."""

from breaker.store.accounts.users import (
    change,
    count_with,
    create,
    get,
    identify,
    note_change,
    remove_second_factor,
    reset_sign_in,
    spelling,
)

__all__ = [
    "change",
    "count_with",
    "create",
    "get",
    "identify",
    "note_change",
    "remove_second_factor",
    "reset_sign_in",
    "spelling",
]
