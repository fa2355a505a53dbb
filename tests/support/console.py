"""A person at the console, in a real browser."""

import os
import re
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PHONE = {"width": 375, "height": 740}
DESKTOP = {"width": 1280, "height": 800}

expect.set_options(timeout=30_000)  # it only bounds a failing test

_cookies = {}  # by password, which is unique: hashing it again for every test would be slow


class Console:
    def __init__(self, context, server):
        self.server = server
        self.page = context.new_page()
        self.errors = []
        self.page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))

    def sign_in(self, person):
        if person.password not in _cookies:
            self.go("/accounts/login/")
            self.page.fill("[name=login]", person.name)
            self.page.fill("[name=password]", person.password)
            self.page.press("[name=password]", "Enter")
            self.page.wait_for_url(lambda url: "/accounts/login/" not in url)
            _cookies[person.password] = self.page.context.cookies()
        self.page.context.add_cookies(_cookies[person.password])

    def go(self, path):
        self.page.goto(self.server.url + path)
        return self

    def control(self, name):
        """The visible button, link or menu whose text is `name`."""
        text = re.compile(rf"^\s*{re.escape(name)}\s*$") if isinstance(name, str) else name
        return self.page.locator("button, a, summary").filter(has_text=text, visible=True).first

    def press(self, name):
        self.control(name).click()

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
        # On a busy machine a live update may time out, which the page is built for.
        allowed = re.compile(f"htmx:(timeout|afterRequest)|{expected or f'status of {status}'}")
        errors, self.errors = [error for error in self.errors if not allowed.search(error)], []
        assert not errors, f"{self.page.url} logged {errors}"

    def _save_pictures(self, folder):
        test = re.sub(r"\W+", "-", os.environ["PYTEST_CURRENT_TEST"].split("::")[-1].split()[0])
        taken = len(list(folder.glob(f"{test}*-dark.png")))
        is_dark = self.page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")
        for theme in ("light", "dark") if is_dark else ("dark", "light"):  # ending on the test's own
            self.page.emulate_media(color_scheme=theme)
            self.page.screenshot(path=folder / f"{test}{taken}-{theme}.png", full_page=True)
