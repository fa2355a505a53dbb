import pytest
from playwright.sync_api import expect

from tests.support.console import DESKTOP, PHONE, Console
from tests.support.openapi import operations


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_the_reference_needs_no_other_site_and_no_inline_script(browser, server, viewport):
    assert "default-src 'none'" in server.request("GET", "/api/docs").headers["Content-Security-Policy"]
    with browser.new_context(viewport=viewport) as context:
        reader, fetched = Console(context, server), []
        reader.page.on("request", lambda request: fetched.append(request.url))
        reader.go("/api/docs")
        expect(reader.page.locator(".opblock")).to_have_count(len(list(operations())))
        reader.check()

        probe = reader.page.locator("#operations-trips-probe")
        probe.get_by_text("Start a probe").click()
        probe.get_by_role("button", name="Try it out").click()
        probe.get_by_placeholder("trip_id").fill("none")
        probe.get_by_role("button", name="Execute").click()
        reader.sees("Log in, or send a personal token")
    assert all(url.startswith(server.url) for url in fetched)
