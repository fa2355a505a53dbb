"""What the first start creates, and what every start prints."""

import json
import logging
import secrets
from typing import NamedTuple

from django.conf import settings
from django.db import transaction

from breaker import __version__
from breaker.cli import database
from breaker.engine.commands import SYSTEM

logger = logging.getLogger(__name__)

ADMIN = "admin"
FLEET = "default"


class FirstStart(NamedTuple):
    password: str
    token: str


def set_up() -> FirstStart | None:
    """Create the first user, fleet and token, unless the database has users already."""
    from breaker.store import fleets
    from breaker.store.accounts import tokens, users
    from breaker.store.models import Role, User

    if User.objects.exists():
        return None
    with database.setup_lock(), transaction.atomic():
        if User.objects.exists():
            return None
        password = new_password()
        users.create(ADMIN, Role.ADMIN, password, SYSTEM)
        _, token = tokens.create_for_agents(
            fleets.save(FLEET, None, SYSTEM).fleet, SYSTEM, name="first start"
        )
    return FirstStart(password, token)


def new_password() -> str:
    """About 100 bits, in characters that survive a double click and cannot be mistaken for each other."""
    return "".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(20))


def announce(local_url: str, first_start: FirstStart | None) -> None:
    headline = f"Breaker {__version__} is running at {settings.BREAKER_URL}"
    if first_start is None:
        logger.info("%s with %s. Ctrl-C stops it.", headline, database.describe())
        return
    ask = json.dumps({"agent": "demo", "action": "hello"})
    banner = f"""
{headline}

  User         {ADMIN}
  Password     {first_start.password}
  Agent token  {first_start.token}
  Data         {database.describe()}

The password and the token are shown only once. Ask for a first permit, in the fleet "{FLEET}":

  curl -g {local_url}/api/v1/permits -H 'Authorization: Bearer {first_start.token}' -d '{ask}'

Ctrl-C stops the server.
"""
    print(banner if "[" in local_url else banner.replace("curl -g", "curl"), flush=True)
