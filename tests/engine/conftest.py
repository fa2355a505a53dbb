import pytest

from tests.engine.memory import MemoryFleet


@pytest.fixture
def fleet_with():
    """Makes a fleet that lives in memory, from rules written without their braces."""
    return MemoryFleet
