import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.agent import FORMATS, PRICES, Agent, add_upstream
from tests.support.provider import Provider

MONEY = "name: money, signal: spend, limit: 100000"


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(params=FORMATS)
def form(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture
def agent_under(server, provider):
    """Makes an agent in a new fleet with these rules and a budget named "money", behind the provider."""

    def make(*rules, form="chat", stream=False, on=server, upstream=None, **top):
        fleet = on.fleet(MONEY, *rules, prices=PRICES, **top)
        add_upstream(fleet, provider, form, **(upstream or {}))
        return Agent(fleet, form, stream=stream)

    return make


@pytest.fixture
def stall():
    """For a provider to wait on. It is released when the test ends."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def in_background():
    """Starts a call, and gives its future."""
    pool = ThreadPoolExecutor(8)
    yield pool.submit
    pool.shutdown(wait=False)
