import pytest

from breaker_client import Breaker
from tests.support import free_port

NO_TELEMETRY = {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
}


@pytest.fixture(autouse=True, scope="module")
def quiet_environment():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in NO_TELEMETRY.items():
            patch.setenv(name, value)
        for name in ("BREAKER_AGENT", "BREAKER_RUN", "BREAKER_TOKEN"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def connect():
    """Makes a `Breaker` for a fleet, patient enough for a busy machine."""

    def make(fleet, agent="bot", **options):
        return Breaker(agent, url=fleet.server.url, token=fleet.token, **{"patience": 60, **options})

    return make


@pytest.fixture
def breaker(connect, fleet):
    return connect(fleet)


@pytest.fixture
def nowhere():
    """The address of a server that is not running."""
    return f"http://127.0.0.1:{free_port()}"
