"""A throwaway fleet, and an agent that reaches it through the running server like any other."""

import json
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from breaker import environment
from breaker.engine.commands import Actor
from breaker.store import fleets, tokens
from breaker.store.models import Fleet

DRILL = Actor("drill")
TIMEOUT_SECONDS = 30
LEFTOVER_AFTER = timedelta(hours=1)


class Failure(Exception):
    """The installation did not do what it promises."""


class Unreachable(Failure):
    """No later check could pass either."""


class Reply(NamedTuple):
    status: int
    body: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.status} ({self.body.get('detail') or 'allowed'})"


@dataclass(frozen=True)
class Stage:
    fleet: Fleet
    url: str
    token: str

    def ask(self, fields: dict[str, Any]) -> Reply:
        return self._request("POST", "permits", fields)

    def report(self, reports: list[dict[str, Any]]) -> None:
        reply = self._request("POST", "reports", reports)
        if reply.body.get("recorded") != len(reports):
            raise Failure(f"Reports were not recorded: the server answered {reply}.")

    def status(self, query: str) -> dict[str, Any]:
        return self._request("GET", f"status?{query}", None).body

    def _request(self, method: str, route: str, body: object) -> Reply:
        parts = urlsplit(self.url)
        connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        advice = "If the server is elsewhere, set BREAKER_DRILL_URL."
        try:
            with closing(connect(parts.netloc, timeout=TIMEOUT_SECONDS)) as connection:
                connection.request(method, f"/api/v1/{route}", json.dumps(body) if body else None, headers)
                response = connection.getresponse()
                status, data = response.status, response.read()
        except (OSError, HTTPException) as error:
            raise Unreachable(f"No answer came from {self.url} ({error}). {advice}") from error
        if status == 401:
            raise Unreachable(f"The server at {self.url} does not use this database. {advice}")
        with suppress(ValueError):
            if isinstance(answer := json.loads(data), dict):
                return Reply(status, answer)
        raise Unreachable(f"What answered {status} at {self.url} is not Breaker's agent API. {advice}")


@contextmanager
def staged(policy_text: str, url: str) -> Iterator[Stage]:
    fleet = fleets.save(f"drill-{secrets.token_hex(6)}", policy_text, DRILL, throwaway=True).fleet
    try:
        yield Stage(fleet, url, tokens.create_for_agents(fleet, DRILL)[1])
    finally:
        _delete(fleet)


def server_url() -> str:
    """Where `breaker serve` last listened on this machine, unless a setting says otherwise."""
    served = settings.BREAKER_HOME / "served.url"
    found = served.read_text().strip() if served.exists() else ""
    return environment.text("BREAKER_DRILL_URL") or found or str(settings.BREAKER_URL)


def clear_leftovers() -> None:
    """Of drills that were killed halfway."""
    for fleet in Fleet.objects.filter(throwaway=True, created_at__lt=timezone.now() - LEFTOVER_AFTER):
        _delete(fleet)


@transaction.atomic
def _delete(fleet: Fleet) -> None:
    Fleet.objects.select_for_update().filter(id=fleet.id).first()  # waits for a decision under way
    fleet.delete()
