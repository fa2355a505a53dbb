import time
from decimal import Decimal

import pytest

from tests.support.load import BUDGET, Flood, Traffic
from tests.support.sessions import Session


@pytest.mark.parametrize("way", ["console", "command line"])
def test_a_flood_is_shed_and_a_kill_still_lands(own_server, way):
    flooded, quiet = own_server.fleet(BUDGET), own_server.fleet(BUDGET)
    session = Session(own_server.admin)

    with Flood(flooded) as flood, Traffic(quiet, agents=2) as traffic:
        flood.wait_until_shed()
        traffic.wait_for(200, times=2)
        if way == "console":
            session.post("/kills/", subject="fleet").expect(302)
        else:
            own_server.cli("kill")
        killed_at = time.monotonic()
        traffic.wait_for(423, times=4)

    assert traffic.statuses_since(killed_at) == {423}
    assert 503 not in traffic.seen  # One fleet's full queue takes nothing from another's.
    assert {answer.code for answer in flood.shed} == {"overloaded"}
    assert flooded.used("budget", "fleet") == Decimal(sum(answer.recorded for answer in flood.taken))
