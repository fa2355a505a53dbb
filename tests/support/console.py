"""A person at the console, in a real browser."""

import os
import re
from contextlib import nullcontext
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.sessions import Session

PHONE = {"width": 375, "height": 740}
DESKTOP = {"width": 1280, "height": 800}

DEADLINE_MS = 60_000  # it only bounds a failing test
# What htmx logs when a live update is cut short, which the page is built for.
CUT_SHORT = r"^htmx:(afterRequest|sendAbort|timeout)\b"

expect.set_options(timeout=DEADLINE_MS)

_sessions = {}  # by password, which is unique: hashing it again for every test would be slow


class Console:
    def __init__(self, context, server):
        self.server = server
        self.page = context.new_page()
        self.page.set_default_timeout(DEADLINE_MS)
        self.errors = []
        self.page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))

    def sign_in(self, person):
        if person.password not in _sessions:
            _sessions[person.password] = Session(person)
        cookies = _sessions[person.password].cookies.values()
        self.page.context.add_cookies(
            [{"name": one.key, "value": one.value, "url": self.server.url} for one in cookies]
        )

    def go(self, path):
        self.page.goto(self.server.url + path)
        return self

    def control(self, name):
        """The visible button, link or menu whose text is `name`."""
        text = re.compile(rf"^\s*{re.escape(name)}\s*$") if isinstance(name, str) else name
        return self.page.locator("button, a, summary").filter(has_text=text, visible=True).first

    def press(self, name):
        control = self.control(name)
        with self._following(control):
            control.click()

    def show_all_sections(self):
        """On a phone, most of the navigation is behind a menu."""
        if self.control("More").count():
            self.press("More")

    def press_twice(self, name):
        """The server hears two taps, and the browser shows only the answer to the second."""

        def send_ahead(route, request):
            if request.is_navigation_request() and request.method == "POST":
                path = request.url.removeprefix(self.server.url)
                headers = {name.title(): value for name, value in request.all_headers().items()}
                first.append(self.server.request("POST", path, request.post_data_buffer, headers=headers))
            route.fallback()

        first = []
        self.page.route("**/*", send_ahead)
        self.press(name)
        self.page.unroute("**/*", send_ahead)
        first[0].expect(200, 302)

    def enter(self, name):
        """Press a control with the keyboard alone."""
        control = self.control(name)
        self.tab_to(control)
        with self._following(control):
            self.page.keyboard.press("Enter")

    def tab_to(self, control):
        """Reach a control with the Tab key alone."""
        expect(control).to_be_visible()
        for _ in range(100):
            if control.evaluate("one => one === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"The Tab key never reached {control}")

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def does_not_see(self, text):
        expect(self.page.get_by_text(text).filter(visible=True)).to_have_count(0)

    def check(self, *, status=None, expected=None):
        """No sideways scrolling, console errors or serious axe-core findings.

        `status` is an error status that the page was meant to have, which the browser logs as an error;
        `expected` is a pattern for any other such errors.
        With SCREENSHOTS set to a folder, it also saves a picture in each theme there.
        """
        self.page.wait_for_load_state()
        if folder := os.environ.get("SCREENSHOTS"):
            self._save_pictures(Path(folder))
        assert self.page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0, self.page.url
        found = Axe().run(self.page, options={"resultTypes": ["violations"], "preload": False})
        serious = [one for one in found.response["violations"] if one["impact"] in ("serious", "critical")]
        assert not serious, found.generate_report()
        meant = status and f"(status of|Status Error Code) {status}"  # the browser's words, and htmx's
        allowed = re.compile("|".join(filter(None, (CUT_SHORT, meant, expected))))
        errors, self.errors = [error for error in self.errors if not allowed.search(error)], []
        assert not errors, f"{self.page.url} logged {errors}"

    def _following(self, control):
        """Waits for the next page and its scripts, or a test could act on the old page, or too soon."""
        leads_away = control.evaluate("one => one.matches('a') || one.type === 'submit'")
        return self.page.expect_event("load") if leads_away else nullcontext()

    def _save_pictures(self, folder):
        test = re.sub(r"\W+", "-", os.environ["PYTEST_CURRENT_TEST"].split("::")[-1].split()[0])
        taken = len(list(folder.glob(f"{test}*-dark.png")))
        is_dark = self.page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")
        for theme in ("light", "dark") if is_dark else ("dark", "light"):  # ending on the test's own
            self.page.emulate_media(color_scheme=theme)
            self.page.screenshot(path=folder / f"{test}{taken}-{theme}.png", full_page=True)
