"""A page whose updates are held up, with the browser's clock in the test's hands."""

import pytest
from playwright.sync_api import expect

from tests.support import eventually
from tests.support.console import Console


@pytest.fixture
def console(page, server, fleet):
    fleet.act("early")
    console = Console(page.context, server)
    console.sign_in(server.operator)
    console.page.clock.install(time=0)
    console.page.clock.pause_at(1000)
    return console.go(f"/agents/?fleet={fleet.name}")


def held_update(console, after_ms=1000):
    """The page's next request, which is answered only when the test lets it continue."""
    page, held = console.page, []
    page.route("**/agents/**", lambda route, _: held.append(route), times=1)
    page.clock.fast_forward(after_ms)
    # Playwright hears of requests only while it is called.
    eventually(lambda: page.evaluate("0") or held)
    return held[0]


def test_a_slow_answer_is_announced_and_still_used(console, fleet):
    update = held_update(console)
    fleet.act("latecomer")
    console.page.clock.fast_forward(5000)
    console.sees("Lost the server")

    update.continue_()

    console.sees("latecomer")
    console.does_not_see("Lost the server")


def test_a_page_that_slept_does_not_look_live_until_it_has_news(console):
    live = console.page.locator("#connection")
    expect(live).to_be_visible()

    update = held_update(console, after_ms=3_600_000)
    expect(live).to_be_hidden()
    update.continue_()

    expect(live).to_be_visible()


def test_a_link_is_not_replaced_under_a_finger(console, fleet):
    console.control("early").hover()
    console.page.mouse.down()
    fleet.act("latecomer")
    answer = console.page.evaluate_handle(
        "[new Promise(done => addEventListener('htmx:afterRequest', done))]"
    )
    held_update(console).continue_()
    answer.evaluate("async ([event]) => void await event")
    console.does_not_see("latecomer")

    with console.page.expect_event("load"):
        console.page.mouse.up()

    console.sees("Agent early")
