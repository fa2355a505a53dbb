import socket
from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from breaker.jobs.notifications import dispatcher, sender, transport
from tests.notifications.helpers import Shop
from tests.support.inbox import Inbox


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Several services have fixed addresses. If a test forgets to redirect one, nothing leaves."""
    resolve = socket.getaddrinfo

    def guarded(host, *rest, **options):
        assert host == "127.0.0.1", f"{host} is not loopback"
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def wait(monkeypatch):
    """Stops Django's clock, and lifts the limits that go by real time. `wait(seconds=3)` moves it on."""
    monkeypatch.setattr(dispatcher, "LONGEST_RUN_SECONDS", 600)
    monkeypatch.setattr(sender, "TURN_SECONDS", 600)
    monkeypatch.setattr(sender, "DEADLINE_SECONDS", 600)
    monkeypatch.setattr(transport, "TIMEOUT_SECONDS", 600)

    class Stopped(datetime):
        at = timezone.now()

        @classmethod
        def now(cls, tz=None):
            return cls.at

    def wait(**length):
        Stopped.at += timedelta(**length)

    monkeypatch.setattr(timezone, "datetime", Stopped)
    return wait


@pytest.fixture
def inbox():
    with Inbox() as running:
        yield running


@pytest.fixture
def other_inbox():
    with Inbox() as running:
        yield running


@pytest.fixture
def shop(transactional_db, wait):
    return Shop("shop")
