from datetime import timedelta
from itertools import count

import pytest
from django.db import OperationalError, connection
from django.utils import timezone

from breaker.jobs.retention import forget_answers
from breaker.store.models import StoredAnswer
from tests.support import concurrently

FIXED = {"reason": "the cause is fixed"}


def test_a_repeated_decision_gets_its_first_answer_and_does_nothing(api, shop):
    route = f"trips/{shop.ask(cost=2).trip}/reauthorize"
    first = api.post(route, {**FIXED, "grant": 1}, key="k").expect(200)
    newer = api.pause()
    again = api.post(f"{route}/", {"grant": "1.0", **FIXED}, key="k").expect(200)

    assert (again.json, again.headers["Idempotent-Replayed"]) == (first.json, "true")
    assert "Idempotent-Replayed" not in first.headers
    assert (shop.ask().trip, api.column("granted", "meters", rule="budget")) == (newer, ["1"])


def test_a_key_is_for_one_request(api, shop):
    one, other = api.pause("run:a"), api.pause("run:b")
    api.post(f"trips/{one}/probe", FIXED, key="k").expect(200)
    for route, body in [
        (f"trips/{one}/probe", {**FIXED, "actions": 9}),
        (f"trips/{other}/probe", FIXED),
        (f"trips/{one}/reauthorize", FIXED),
        ("trips/probe", {**FIXED, "ids": [other]}),
    ]:
        assert api.post(route, body, key="k").expect(409).code == "key_reused"
    assert api.column("state", "trips") == ["open", "half_open"]


@pytest.mark.parametrize("route", ["kills", "trips"])
def test_a_key_that_was_used_before_holds_up_no_stop(api, shop, route):
    for subject in ("run:a", "run:b"):
        api.post(route, {"fleet": "shop", "subject": subject}, key="k").expect(201)

    assert api.column("subject", route) == ["run:b", "run:a"]


def test_keys_belong_to_a_person(api_as, make_fleet):
    agents = make_fleet("name: none, signal: actions, limit: 0, approvals: 2")
    route = f"trips/{agents.ask().trip}/reauthorize"
    assert [api_as("operator", name).post(route, FIXED, key="k").status for name in "aab"] == [202, 202, 200]


def test_an_error_does_not_use_up_its_key(api, shop):
    route = f"trips/{shop.ask(cost=2).trip}/reauthorize"
    api.post(route, FIXED, key="k").expect(409)
    api.post(route, {**FIXED, "grant": 1}, key="k").expect(200)


def test_a_kill_that_was_released_is_made_again_not_replayed(api, shop):
    first = api.post("kills", key="k").expect(201)
    assert api.post("kills", key="k").expect(201).json == first.json
    api.post(f"kills/{first.id}/release", FIXED).expect(200)

    assert api.post("kills", key="k").expect(201).id != first.id
    assert shop.ask().reason == "killed"


@pytest.mark.parametrize("verb", ["probe", "reauthorize"])
def test_a_pause_that_was_lifted_is_made_again_not_replayed(api, shop, verb):
    first = api.post("trips", {"fleet": "shop"}, key="k").expect(201).id
    assert api.post("trips", {"fleet": "shop"}, key="k").expect(201).id == first
    api.post(f"trips/{first}/{verb}", FIXED).expect(200)

    assert api.post("trips", {"fleet": "shop"}, key="k").expect(201).id == shop.ask().trip != first


def test_a_bulk_decision_that_was_cut_short_is_finished_by_its_retry(api, make_fleet):
    agents = make_fleet("name: none, signal: actions, per: run, limit: 0")
    body = {**FIXED, "ids": [stop.trip for stop in agents.report(*({"run": n} for n in range(120))).stops]}
    saves = count()

    def fail_at_the_second_batch(execute, sql, *rest):
        if sql.startswith('UPDATE "store_storedanswer"') and next(saves) == 1:
            raise OperationalError("disk I/O error")
        return execute(sql, *rest)

    with connection.execute_wrapper(fail_at_the_second_batch):
        api.post("trips/reauthorize", body, key="k").expect(503)
    assert len(api.column("id", "trips", state="closed", evidence=False)) == 50

    results = api.post("trips/reauthorize", body, key="k").expect(200).results
    assert [one["status"] for one in results] == [200] * 120
    assert len(api.column("trip", "audit", kind="reauthorized")) == 120


def test_answers_are_kept_for_a_week(api, shop):
    for key, days in (("a", 6), ("b", 8)):
        api.post("kills", {"subject": f"run:{key}"}, key=key).expect(201)
        StoredAnswer.objects.filter(text__contains=f"run:{key}").update(at=timezone.now() - timedelta(days))
    forget_answers()
    again = [api.post("kills", {"subject": f"run:{key}"}, key=key) for key in "ab"]
    assert [answer.status for answer in again] == [201, 200]  # the first answer, and a fresh one


def test_twins_in_different_processes_are_decided_once(any_server):
    fleet, ana = any_server.fleet("name: budget, signal: spend, limit: 1"), any_server.operator
    overspent = fleet.ask(cost=2).expect(423).trip
    requests = [
        (f"trips/{overspent}/reauthorize", {**FIXED, "grant": 5}, 200),
        ("trips/reauthorize", {**FIXED, "ids": [fleet.trip(f"run:{n}") for n in range(3)]}, 200),
        ("kills", {"fleet": fleet.name}, 201),
    ]
    for route, body, status in requests:
        key = {"Idempotency-Key": fleet.name + route}
        replies = concurrently(
            lambda sent: ana.post(sent[0], sent[1], headers=sent[2]), [(route, body, key)] * 8
        )
        assert {(reply.status, reply.text) for reply in replies} == {(status, replies[0].text)}
        assert sum("Idempotent-Replayed" not in reply.headers for reply in replies) == 1
    assert len(fleet.list("audit", kind="reauthorized,killed")) == 5
