import pytest

from breaker.engine import clock
from tests.support.stored import StoredFleet


@pytest.fixture
def stored_fleet(db):
    return StoredFleet


@pytest.fixture
def skip_ahead(monkeypatch):
    def skip(seconds):
        now = clock.now
        monkeypatch.setattr(clock, "now", lambda: now() + seconds * clock.SECOND)

    return skip
