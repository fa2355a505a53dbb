"""A throwaway fleet, and an agent that reaches it through the running server like any other."""

import json
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from breaker.engine.commands import Actor
from breaker.engine.names import FLEET
from breaker.store import fleets
from breaker.store.accounts import tokens
from breaker.store.models import Fleet, Kill

DRILL = Actor("drill")
TIMEOUT_SECONDS = 30
LEFTOVER_AFTER = timedelta(hours=1)


class Failure(Exception):
    """The installation did not do what it promises."""


class Unreachable(Failure):
    """No later check could pass either."""


class StoppedByRealKill(Exception):
    """A real kill stops the drill's agent too, which proves nothing either way."""


class Reply(NamedTuple):
    status: int
    body: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.status} ({self.body.get('detail') or 'allowed'})"


@dataclass(frozen=True)
class Sandbox:
    fleet: Fleet
    url: str
    token: str

    def ask(self, fields: dict[str, Any]) -> Reply:
        return _unless_really_killed(self._request("POST", "permits", fields))

    def ask_at_once(self, fields: dict[str, Any], callers: int) -> list[Reply]:
        with ThreadPoolExecutor(callers) as pool:
            replies = pool.map(partial(self._request, "POST", "permits"), [fields] * callers)
        return [_unless_really_killed(reply) for reply in replies]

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
        if status in (502, 503, 504):
            raise Unreachable(f"The server at {self.url} is not available: it answered {status}.")
        with suppress(ValueError):
            if isinstance(answer := json.loads(data), dict):
                return Reply(status, answer)
        raise Unreachable(f"What answered {status} at {self.url} is not Breaker's agent API. {advice}")


@contextmanager
def sandbox_for(policy_text: str, url: str) -> Iterator[Sandbox]:
    fleet = fleets.save(f"drill-{secrets.token_hex(6)}", policy_text, DRILL, throwaway=True).fleet
    try:
        yield Sandbox(fleet, url, tokens.create_for_agents(fleet, DRILL)[1])
    finally:
        _delete(fleet)


def server_url() -> str:
    """Where `breaker serve` last listened on this machine, unless a setting says otherwise."""
    served = settings.BREAKER_HOME / "served.url"
    found = served.read_text().strip() if served.exists() else ""
    return str(settings.BREAKER_DRILL_URL or found or settings.BREAKER_URL)


def is_killed_everywhere(subject: str) -> bool:
    return Kill.objects.engaged().filter(fleet=None, subject=subject).exists()


def clear_leftovers() -> None:
    """Delete the fleets of drills that were interrupted."""
    for fleet in Fleet.objects.filter(throwaway=True, created_at__lt=timezone.now() - LEFTOVER_AFTER):
        _delete(fleet)


def _unless_really_killed(reply: Reply) -> Reply:
    subject = str(reply.body.get("subject"))
    if reply.body.get("reason") == "killed" and is_killed_everywhere(subject):
        killed = "all fleets" if subject == FLEET else f"{subject} in all fleets"
        raise StoppedByRealKill(f"A kill of {killed} stops the drill too, until it is released.")
    return reply


@transaction.atomic
def _delete(fleet: Fleet) -> None:
    Fleet.objects.select_for_update().filter(id=fleet.id).first()  # waits for a decision under way
    fleet.delete()
