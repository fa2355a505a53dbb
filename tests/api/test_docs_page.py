import pytest

from tests.support.console import DESKTOP, PHONE, Console
from tests.support.openapi import operations


@pytest.mark.parametrize(
    ("viewport", "theme"), [(PHONE, "dark"), (DESKTOP, "light")], ids=["phone", "desktop"]
)
def test_the_reference_can_be_browsed_under_the_content_security_policy(browser, server, viewport, theme):
    assert "default-src 'none'" in server.request("GET", "/api/docs").headers["Content-Security-Policy"]
    with browser.new_context(viewport=viewport, color_scheme=theme) as context:
        reader, fetched = Console(context, server), []
        reader.page.on("request", lambda request: fetched.append(request.url))
        reader.go("/api/docs")
        reader.page.get_by_text("Start a probe").click()
        reader.sees("How many to let through.")
        reader.page.locator("#probe").get_by_role("link", name="Trip").first.click()
        reader.sees("One sentence on what happened.")
        reader.check()

        ids = set(reader.page.eval_on_selector_all("[id]", "all => all.map(one => one.id)"))
        links = set(
            reader.page.eval_on_selector_all("[href^='#']", "all => all.map(one => one.hash.slice(1))")
        )
    assert {operation["operationId"] for _, _, operation in operations()} <= links <= ids
    assert all(url.startswith(server.url) for url in fetched)
