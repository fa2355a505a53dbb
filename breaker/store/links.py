"""The console's addresses that refusals and notifications give out. They open a page and never act."""

from urllib.parse import urlencode

from django.conf import settings


def home() -> str:
    return f"{settings.BREAKER_URL}/"


def trip(trip_id: str) -> str:
    return f"{settings.BREAKER_URL}/trips/{trip_id}/"


def subject(fleet: str, name: str) -> str:
    return f"{settings.BREAKER_URL}/subjects/detail/?{urlencode({'fleet': fleet, 'name': name})}"


def hold(hold_id: str) -> str:
    return f"{settings.BREAKER_URL}/holds/{hold_id}/"


def holds() -> str:
    return f"{settings.BREAKER_URL}/holds/"


def kills() -> str:
    return f"{settings.BREAKER_URL}/kills/"


def proxy(upstream: str) -> str:
    return f"{settings.BREAKER_URL}/proxy/{upstream}"
