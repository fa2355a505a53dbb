"""Where a sign-in attempt comes from. Failures are counted by source, so they shut out nobody else."""

import ipaddress
import secrets
from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from breaker.store.accounts import users
from breaker.store.models import User

COOKIE = "breaker_browser"
COOKIE_AGE = timedelta(days=400)  # the longest that browsers allow
IPV6_PREFIX = 64  # one subscriber


def source_of(request: HttpRequest) -> str:
    """A browser that has signed in under this name before counts by itself, even on a shared address."""
    mark = request.get_signed_cookie(COOKIE, default="", salt=COOKIE, max_age=COOKIE_AGE) or ""
    browser, _, owner = mark.partition(".")
    # The forms that take no name, such as the second step, are limited for each user as well.
    name = request.POST.get("login") if request.path == reverse("account_login") else None
    if browser and (name is None or owner == _fingerprint(name)):
        return f"browser-{browser}"
    return address_of(request)


def remember_browser(response: HttpResponse, user: User) -> None:
    response.set_signed_cookie(
        COOKIE,
        f"{secrets.token_hex(8)}.{_fingerprint(user.username)}",
        salt=COOKIE,
        max_age=COOKIE_AGE,
        path=reverse("console:account"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def _fingerprint(name: str) -> str:
    return users.spelling(name).encode(errors="replace").hex()


def address_of(request: HttpRequest) -> str:
    """Each proxy appends the address that it heard from. What stands before those is only a claim."""
    forwarded = [hop.strip() for hop in request.headers.get("X-Forwarded-For", "").split(",")]
    hops = [*filter(None, forwarded), request.META.get("REMOTE_ADDR", "")]
    hop = hops[-settings.BREAKER_PROXIES - 1 :][0]
    if hop.startswith("[") or hop.count(":") == 1:  # some proxies add the port
        hop = hop.removeprefix("[").partition("]" if "]" in hop else ":")[0]
    try:
        address = ipaddress.ip_address(hop)
    except ValueError:
        return "unknown"
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.ip_network((int(address), IPV6_PREFIX), strict=False))
    return str(address)
