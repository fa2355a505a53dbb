"""A second tap does nothing more, and shows the success: in a browser, and racing on two workers."""

import re
import socket
import sqlite3
from contextlib import closing
from urllib.parse import urlencode

import pytest
from django.core.cache import cache
from django.db import OperationalError

from breaker.engine.commands import Actor
from breaker.store import kills
from breaker.store.models import CacheEntry, Kill, Token
from dashboard import once
from tests.support import concurrently, eventually
from tests.support.forms import Page
from tests.support.sessions import Session
from tests.support.stored import StoredFleet

FAILING = "name: failing, signal: errors, limit: 0"


def secret_in(html):
    return re.search(r"data-shown-once.*?<code>(.*?)</code>", html, re.DOTALL)[1].strip()


def token_form(client):
    """Sends the form of one rendering of the page, each time that it is called."""
    button = Page("/settings/tokens/", client.get("/settings/tokens/").text).button("Create")
    return lambda sender=client: sender.post(button.action, button.fields(name="laptop", scopes="read"))


class RawForm:
    """The form for an agent token, as a browser's bytes."""

    def __init__(self, fleet, server):
        session, self.path = Session(server.admin), f"/settings/fleets/{fleet.name}/"
        button = Page(self.path, session.get(self.path).text).button("Create")
        self.body = urlencode(button.fields(name="raced")).encode()
        self.headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "Cookie": "; ".join(f"{name}={one.value}" for name, one in session.cookies.items()),
        }
        self.fleet, self.server = fleet, server

    def send(self, _=None):
        return self.server.request("POST", self.path, self.body, headers=self.headers).expect(200)

    def send_without_reading(self):
        headers = self.headers | {"Host": "localhost", "Content-Length": len(self.body)}
        lines = [f"POST {self.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        connection = socket.create_connection(("127.0.0.1", self.server.port))
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + self.body)
        return connection

    def tokens_made(self):
        return sum(
            one["name"] == "raced" for one in self.server.admin.get("tokens", fleet=self.fleet.name).results
        )


def test_a_double_tap_shows_the_success_once(server, open_console):
    fleet, console = server.fleet(FAILING), open_console(server, server.admin)
    fleet.act(outcome="error")

    console.go(f"/trips/{fleet.ask().trip}/").page.get_by_label("Reason").fill("Fixed")
    console.press_twice("Re-authorize bot")
    console.sees("Re-authorized by root")
    console.does_not_see("Nothing was changed")

    console.press("Kill")
    console.press_twice(f"Kill fleet {fleet.name}")
    [kill] = fleet.list("kills", state="engaged")
    console.go(f"/kills/{kill['id']}/release/").page.get_by_label("Reason").fill("Safe")
    console.press_twice("Release the kill")
    console.sees("Released the kill")

    console.go(f"/readiness/?fleet={fleet.name}").press_twice(f"Drill {fleet.name}")
    assert console.page.locator("main > .notice.good").count() == 1
    for kind in ("reauthorized", "killed", "released", "drill_passed"):
        assert len(fleet.list("audit", kind=kind)) == 1, kind


def test_a_double_tap_makes_one_secret_and_shows_it(server, open_console):
    fleet, admin, guest = server.fleet(), open_console(server, server.admin), open_console(server)
    before = len(fleet.list("tokens"))

    admin.go(f"/settings/fleets/{fleet.name}/").press_twice(re.compile("^Create"))
    secret = secret_in(admin.page.content())
    admin.page.reload()
    assert len(fleet.list("tokens")) == before + 1
    server.request("GET", "/api/v1/status", token=secret).expect(200)

    admin.go("/settings/people/").page.get_by_label("Username").fill(f"guest-{fleet.name}")
    admin.press_twice("Add person")
    guest.page.goto(secret_in(admin.page.content()))
    for label in ("New password", "New password again"):
        guest.page.get_by_label(label, exact=True).fill("tangerine lighthouse")
    guest.press_twice("Set password and sign in")
    guest.sees("Password successfully changed")
    guest.go("/accounts/").sees("Authenticator app")


def test_enter_in_a_field_decides_nothing(server, open_console):
    fleet, console = (
        server.fleet("name: budget, signal: spend, limit: 5"),
        open_console(server, server.operator),
    )
    page = console.go(f"/trips/{fleet.ask(cost=6).trip}/").page

    page.get_by_label("Reason").fill("Month end")
    for label in ("Grant on budget", "Actions", "This was a false alarm"):
        page.get_by_label(label).press("Enter")
    console.press("Re-authorize bot")

    console.sees("Re-authorized by ana")
    assert fleet.list("audit", kind="probe_started") == []


def test_taps_that_race_make_one_token_and_all_show_it(any_server):
    form = RawForm(any_server.fleet(), any_server)

    assert len({secret_in(reply.text) for reply in concurrently(form.send, range(8))}) == 1
    assert form.tokens_made() == 1


def test_a_tap_whose_connection_the_second_closed_is_finished(server):
    form = RawForm(server.fleet(), server)
    with closing(sqlite3.connect(server.home / "breaker.sqlite3", isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")  # so that it is still unanswered when its connection closes
        with form.send_without_reading():
            for _ in range(10):
                server.request("GET", "/accounts/login/").expect(200)
        server.request("GET", "/accounts/login/").expect(200)
    eventually(form.tokens_made)

    server.request("GET", "/api/v1/status", token=secret_in(form.send().text)).expect(200)
    assert form.tokens_made() == 1


def test_a_secret_is_kept_unreadable_and_only_for_its_own_browser(client_as):
    send = token_form(client_as("admin"))
    secret = secret_in(send().text)

    assert secret not in CacheEntry.objects.get().value
    with pytest.raises(once.encryption.Unreadable):
        once.encryption.decrypt(cache.get(CacheEntry.objects.get().cache_key.split(":", 2)[2]))
    assert secret not in send(client_as("admin")).text


def test_a_fresh_page_acts_again(client_as):
    client = client_as("admin")

    assert secret_in(token_form(client)().text) != secret_in(token_form(client)().text)


def test_a_refused_form_is_judged_afresh(client_as):
    StoredFleet()
    client, path = client_as("admin"), "/settings/fleets/main/"
    button = Page(path, client.get(path).text).button("Save member")
    assert client.post(button.action, button.fields(user="sam")).status_code == 400

    client_as("viewer", "sam")

    assert client.post(button.action, button.fields(user="sam")).status_code == 302


def test_a_form_whose_twin_never_answers_does_not_act(client_as, monkeypatch):
    send = token_form(client_as("admin"))
    monkeypatch.setattr(once.Submission, "keep", lambda *_: None)  # as if its server had crashed
    monkeypatch.setattr(once, "PATIENCE_SECONDS", 0.2)
    send()

    assert "already sent, and has no answer yet" in send().text
    assert Token.objects.count() == 1


def test_a_form_works_when_its_answer_cannot_be_kept(client_as, monkeypatch):
    def full(*_):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(cache, "add", full)

    assert secret_in(token_form(client_as("admin"))().text)


def test_a_kill_from_the_same_page_is_made_again_once_released(client_as):
    fleet, client = StoredFleet(), client_as("oncall")
    button = Page("/", client.get("/").text).button("Kill fleet main")
    client.post(button.action, button.fields())
    kills.release(Kill.objects.get().id, Actor("ana"), "safe")

    client.post(button.action, button.fields())

    assert fleet.ask().reason == "killed"
