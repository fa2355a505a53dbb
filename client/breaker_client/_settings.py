"""An agent's name and settings, which its runs and actions read."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import httpx

from breaker_client import _names as names
from breaker_client._asking import NearLimit, Patience
from breaker_client._cleanup import Cleanup
from breaker_client._connection import Connection, connection_to
from breaker_client._errors import BreakerError
from breaker_client._kills import Listener


class Settings:
    """The state of a `Breaker`, without the methods that make runs and actions."""

    _tell_model = False  # For a `Breaker` that was pickled before there was such a setting.

    def __init__(
        self,
        agent: str | None = None,
        *,
        url: str | None = None,
        token: str | None = None,
        labels: Mapping[str, object] | None = None,
        wait: bool = False,
        patience: float = 10,
        fail_open: bool = False,
        digests_only: bool = False,
        on_warning: Callable[[NearLimit], object] | None = None,
        hold_patience: float = 3_600,
        tell_model: bool = False,
    ) -> None:
        self.agent = names.lowered(_setting("agent", agent))
        self.url = _address(_setting("url", url))
        self._token = _setting("token", token)
        if not (self._token.isascii() and self._token.isprintable()):
            raise BreakerError("The token holds characters that no token has. Copy it again.")
        for name, seconds in (("patience", patience), ("hold_patience", hold_patience)):
            if not (isinstance(seconds, int | float) and seconds >= 0):
                raise BreakerError(f"{name} must be a number of seconds, not {seconds!r}.")
        self._labels = names.clean_labels(labels)
        self._default_run = names.optional(os.environ.get("BREAKER_RUN"))
        self._patience = Patience(patience, wait, fail_open, hold_patience)
        self._tell_model = tell_model
        self._digests_only = digests_only
        self._on_warning = on_warning
        self._cleanups: dict[Listener, Cleanup] = {}
        self._last_connection: Connection | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the settings, but not the connections or the `on_kill` callbacks."""
        return {**self.__dict__, "_cleanups": {}, "_last_connection": None}

    @property
    def _connection(self) -> Connection:
        connection = connection_to(self.url, self._token)
        if connection is not self._last_connection:  # First use, or first use after a fork.
            self._last_connection = connection
            for listener in self._cleanups:
                connection.watcher.add(listener)
        return connection


def _setting(name: str, given: str | None) -> str:
    variable = f"BREAKER_{name.upper()}"
    if value := str(given or os.environ.get(variable, "")).strip():
        return value
    raise BreakerError(f"Breaker needs its {name}: pass {name}= or set {variable}.")


def _address(url: str) -> str:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise BreakerError(f"{url!r} is not a URL: {error}") from error
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise BreakerError(f"{url!r} is not a URL: it must start with http:// or https:// and name a host.")
    return url.rstrip("/").removesuffix("/api/v1")
