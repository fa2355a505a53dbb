import shutil
from typing import NamedTuple

import pytest
from django.test import Client

from breaker.store.models import User
from tests.console.pages import PAGES
from tests.support import Server
from tests.support.console import DESKTOP, PHONE, Console
from tests.support.furnished import furnish


class Furnished(NamedTuple):
    server: Server
    values: dict[str, str]

    def url(self, route):
        return self.server.url + PAGES[route].format_map(self.values)


@pytest.fixture(scope="session")
def furnished(tmp_path_factory, migrated_sqlite):
    """A server with a few of everything, for tests that only look."""
    server = Server(tmp_path_factory.mktemp("furnished"))
    server.home.mkdir(mode=0o700)
    shutil.copy(migrated_sqlite, server.home)
    with server:
        yield Furnished(server, furnish(server))


@pytest.fixture(scope="module")
def visitor(browser, furnished):
    """Its administrator, in one tab for all of a file's tests."""
    context = browser.new_context(viewport=DESKTOP)
    console = Console(context, furnished.server)
    console.sign_in(furnished.server.admin)
    yield console
    context.close()


@pytest.fixture(params=["phone", "desktop"])
def screen(request):
    """Each width gets one theme, so that two runs of a test cover both."""
    if request.param == "phone":
        return {"viewport": PHONE, "color_scheme": "dark"}
    return {"viewport": DESKTOP, "color_scheme": "light"}


@pytest.fixture
def open_console(browser, screen):
    """Opens a browser on a server, signed in if a person is given. The test runs at both widths."""
    contexts = []

    def open_console(server, person=None, **options):
        contexts.append(browser.new_context(**screen | options))
        console = Console(contexts[-1], server)
        if person:
            console.sign_in(person)
        return console

    yield open_console
    for context in contexts:
        context.close()


@pytest.fixture
def client_as(db):
    """Makes an in-process client that is signed in with a role."""

    def client_as(role, name=None):
        client = Client()
        client.force_login(User.objects.get_or_create(username=name or role, role=role)[0])
        return client

    return client_as
