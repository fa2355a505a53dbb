"""A new installation's first page leads to a governed agent."""

import re

import pytest
from anthropic import BadRequestError
from playwright.sync_api import expect

from tests.console.test_accessibility import faults
from tests.console.test_account_flows import fill
from tests.support.console import DESKTOP
from tests.support.provider import Provider

KEY = "made-up-provider-key"
HELLO = {"model": "claude-opus-4-6", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}


@pytest.fixture
def screen():
    return {"viewport": DESKTOP}


def test_three_taps_and_a_key_put_an_agent_under_the_kill_switch(open_console, own_server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    console = open_console(own_server).go("/")
    fill(console, Username="admin", Password=re.search(r"Password +(\S+)", own_server.process.output)[1])
    console.press("Sign in")
    assert faults(console, "first") == []

    with Provider() as provider:
        console.press("Use Anthropic")
        expect(console.page.get_by_label("Address")).to_have_value("https://api.anthropic.com")
        fill(console, Address=provider.url)
        console.page.get_by_label("The provider's key").fill(KEY)
        console.press("Add upstream")
        console.press("Create a token")
        assert faults(console, "token") == []

        program = {}
        exec(console.page.locator(".snippet code").last.inner_text(), program)
        program["client"].messages.create(**HELLO)
        console.sees("The first call arrived")
        console.go("/").sees("Nothing is stopped")
        console.press("Kill")
        console.press("Kill all fleets")
        with pytest.raises(BadRequestError, match="kill switch"):
            program["client"].messages.create(**HELLO)

    assert [request.headers["x-api-key"] for request in provider.received] == [KEY]
