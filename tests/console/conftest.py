import pytest
from django.test import Client

from breaker.store.models import User
from tests.support.console import DESKTOP, PHONE, Console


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
