"""axe-core finds nothing, however slight, on any page: light on a desktop, and dark on a phone."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.urls import resolve
from playwright.sync_api import expect

from tests.console.pages import ALIASES, NOT_PAGES, PAGES
from tests.console.test_account_flows import PASSWORD, fill, invite, sign_in, snippet
from tests.console.test_routes import ROUTES
from tests.support.console import DESKTOP, PHONE
from tests.support.identity import one_time_code

# The pages on the way through an account's life.
_ACCOUNT_PAGES = """
    account_login account_logout account_inactive account_reset_password_from_key account_change_password
    account_reauthenticate mfa_authenticate mfa_reauthenticate mfa_activate_totp mfa_deactivate_totp
    mfa_view_recovery_codes mfa_generate_recovery_codes
"""
ACCOUNT_PAGES = set(_ACCOUNT_PAGES.split())
RUN_AXE = """async () => {
  const found = await axe.run({resultTypes: ["violations"], preload: false});
  return found.violations.flatMap(one => one.nodes.map(node => `${one.id}: ${node.html.slice(0, 200)}`));
}"""


@pytest.fixture
def screen():
    return {"viewport": DESKTOP}


def faults(console, name=""):
    """What axe finds, and any sideways scrolling. With SCREENSHOTS set, it saves all four looks too."""
    page, found = console.page, []
    expect(page.locator("[hx-trigger=load] > [role=status], form[hx-trigger^=every]")).to_have_count(0)
    page.evaluate(AXE_SCRIPT)
    for size, theme in ((PHONE, "dark"), (DESKTOP, "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=theme)
        found += [f"{page.url}, {theme}: {fault}" for fault in page.evaluate(RUN_AXE)]
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            found.append(f"{page.url} scrolls sideways at {size}")
        for look in ("dark", "light") if (folder := os.environ.get("SCREENSHOTS")) else ():
            page.emulate_media(color_scheme=look)
            path = Path(folder) / f"{name or route_of(console)}-{size['width']}-{look}.png".replace(":", "-")
            page.screenshot(path=path, full_page=True)
    return found


def route_of(console):
    return resolve(urlsplit(console.page.url).path).view_name


def test_every_route_is_listed():
    assert ROUTES.keys() == PAGES.keys() | ACCOUNT_PAGES | ALIASES | NOT_PAGES


def test_axe_finds_a_fault(open_console, furnished):
    console = open_console(furnished.server).go("/accounts/login/")
    console.page.evaluate("document.querySelector('main').append(document.createElement('button'))")

    assert [fault.split(": ")[1] for fault in faults(console, "faulty")] == ["button-name"] * 2


@pytest.mark.parametrize("route", PAGES)
def test_a_page(visitor, furnished, route):
    assert visitor.page.goto(furnished.url(route)).status == 200
    assert route_of(visitor) in {route, *ALIASES}
    assert faults(visitor) == []
    sections = visitor.page.locator("nav.sections > [aria-current]")
    assert sections.count() == (route != "console:account")


def test_the_pages_of_an_account_and_of_refusals(open_console, furnished):
    server, found, seen = furnished.server, [], set()
    admin, sam = open_console(server, server.admin), open_console(server)

    def look(path=None):
        if path:
            sam.go(path)
        seen.add(route_of(sam))
        found.extend(faults(sam))

    name, link = invite(admin)
    found += faults(admin, "invitation")
    look("/accounts/inactive/")
    look("/accounts/login/")
    look(link.removeprefix(server.url))
    fill(sam, New_password=PASSWORD, New_password_again=PASSWORD)
    sam.press("Set password and sign in")
    look("/accounts/password/")
    look("/accounts/totp/")  # which asks for the password first
    fill(sam, Password=PASSWORD)
    sam.press("Confirm password")
    look()
    fill(sam, Code=one_time_code(snippet(sam)))
    sam.press("Add authenticator")
    look()
    for path in ("totp/remove", "recovery-codes/new", "confirm/code"):
        look(f"/accounts/{path}/")
    found += faults(sam.go("/settings/people/"), "forbidden") + faults(sam.go("/nothing/"), "missing")
    look("/accounts/logout/")
    sam.press("Sign out")
    sign_in(sam, name, PASSWORD)
    look()

    assert (found, seen) == ([], ACCOUNT_PAGES)
