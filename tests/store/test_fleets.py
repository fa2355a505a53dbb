from decimal import Decimal

import pytest

from breaker.engine import clock
from breaker.engine.commands import Actor
from breaker.engine.errors import Conflict, Invalid
from breaker.engine.parsing import PolicyError, starter_text
from breaker.store import fleets
from breaker.store.ledger import backfill
from breaker.store.models import Fleet
from tests.support import policy

STEPS = "name: steps, signal: actions, limit: 1000"
BUDGET = "name: budget, signal: spend, limit: 100, window: 1h"
ANA = Actor("ana")


def test_a_new_fleet_gets_the_starter_and_every_version_keeps_its_author(db):
    assert fleets.save(" Prod ", None, ANA).version.text == starter_text()
    fleets.save("prod", policy(STEPS), Actor("ben"), "simpler")

    assert not fleets.save("prod", policy(STEPS), ANA).changed
    assert not fleets.save("prod", None, ANA).changed
    versions = fleets.get("PROD").policies.order_by("number").values_list("number", "author", "reason")
    assert list(versions) == [(1, "ana", ""), (2, "ben", "simpler")]


def test_a_mistake_makes_no_fleet(db):
    with pytest.raises(PolicyError):
        fleets.save("prod", "rules: [", ANA)
    with pytest.raises(Invalid):
        fleets.save("a/b", None, ANA)

    assert not Fleet.objects.exists()


def test_an_edit_of_an_old_version_overwrites_nothing(stored_fleet):
    fleet = stored_fleet(STEPS)
    fleet.set_policy(BUDGET)

    with pytest.raises(Conflict, match="version 2"):
        fleets.save(fleet.name, policy(STEPS), ANA, based_on=1)


def test_a_new_budget_starts_from_history_in_its_window(stored_fleet, skip_ahead, monkeypatch):
    monkeypatch.setattr(backfill, "ACTIONS_PER_STEP", 3)
    fleet = stored_fleet(STEPS)
    fleet.report(cost=50, at=clock.rfc3339(clock.now() - 2 * clock.HOUR))
    fleet.post(*[{"agent": "bot", "action": "work", "cost": "0.1"}] * 10)
    lost, flying = fleet.ask(cost=2, ttl=1), fleet.ask(cost=4)
    skip_ahead(2)

    fleet.set_policy(BUDGET)
    assert fleet.meter("budget") == (3, 4)

    fleet.post({"id": lost.id, "cost": 1}, {"id": flying.id, "cost": "0.5"})
    assert fleet.meter("budget") == (Decimal("2.5"), 0)


def test_what_agents_do_while_history_is_read_is_counted_once(stored_fleet, monkeypatch):
    fleet = stored_fleet(STEPS)
    fleet.report(cost=1)
    permit = fleet.ask(cost=9)
    read_history = backfill.Backfill.read_history

    def read_while_agents_work(filling):
        read_history(filling)
        fleet.post({"id": permit.id, "cost": 2}, {"agent": "bot", "action": "work", "cost": 4})
        fleet.ask(cost=8)

    monkeypatch.setattr(backfill.Backfill, "read_history", read_while_agents_work)
    fleet.set_policy(BUDGET)

    assert fleet.meter("budget") == (7, 8)


def test_a_budget_that_is_removed_and_added_again_misses_nothing(stored_fleet):
    fleet = stored_fleet(BUDGET)
    permit = fleet.ask(cost=1)
    fleet.set_policy(STEPS)
    fleet.post({"id": permit.id}, {"agent": "bot", "action": "work", "cost": 2})

    fleet.set_policy(BUDGET)

    assert fleet.meter("budget") == (3, 0)
