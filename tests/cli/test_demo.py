"""The demo's agents, on a real server."""

import threading
import time
from contextlib import suppress
from importlib.resources import files
from random import Random

import pytest

from breaker.demo import coder, scripted_model, tasks
from breaker.demo.cast import FLEETS, Part
from breaker.demo.history import past_day
from breaker.demo.steps import tool
from breaker.demo.worker import Link, Worker
from tests.client.helpers import in_background
from tests.support import eventually

RUNAWAYS = {
    "support": {("agent:billing-sync", "same-retry"), ("agent:outreach", "email-flood")},
    "research": {("agent:market-analyst", "agent-budget"), ("run:planner", "ping-pong")},
}


def first_seconds(part, start, seconds):
    """What a runaway does, as reports."""
    at = start + part.calm_seconds + (part.rest_seconds if part.calm_seconds else 0)
    for step in part.runaway(Random(1)):
        if (at := at + step.seconds) > start + seconds:
            return
        yield {"agent": part.agent, "run": part.agent, "at": at, **step.ask, **step.report}


@pytest.mark.parametrize("name", FLEETS)
def test_a_days_ordinary_work_trips_nothing_and_each_runaway_trips_within_a_minute(server, name):
    fleet = server.fleet(text=files("breaker.demo").joinpath(f"{name}.yaml").read_text())
    start = time.time() - 60
    history = past_day(FLEETS[name], start)
    for offset in range(0, len(history), 1000):
        fleet.post("reports", history[offset : offset + 1000]).expect(200)
    assert fleet.list("trips") == []

    for part in FLEETS[name]:
        for _ in range(part.workers if part.runaway else 0):
            fleet.post("reports", list(first_seconds(part, start, 50))).expect(200)

    assert {(trip["subject"], trip["rule"]) for trip in fleet.list("trips")} == RUNAWAYS[name]


@pytest.fixture
def perform(server):
    """Runs a simulated agent until the test ends. Returns the list of the statuses that it gets."""
    over, statuses = threading.Event(), []

    class Mortal(Link):
        def send(self, route, body=None):
            if over.is_set():
                raise SystemExit
            status, answer = super().send(route, body)
            statuses.append(status)
            return status, answer

    def work(part, fleet):
        with suppress(SystemExit):
            Worker(part, Mortal(server.url, fleet.token)).work()

    def start(part, fleet):
        threading.Thread(target=work, args=(part, fleet), daemon=True).start()
        return statuses

    yield start
    over.set()


def well(dice, seconds=0.02):
    yield tool("read", "crm", {}, "fine", seconds=seconds)


def failing(dice):
    while True:
        yield tool("write", "crm", {}, error="down", seconds=0.02)


def test_an_agent_fails_a_probe_passes_the_next_and_works_once_resumed(server, operator, perform):
    fleet = server.fleet("name: failing, signal: errors, limit: 2")
    statuses = perform(Part("bot", "job", well, 0.02, failing, resumes_to_cure=2), fleet)
    eventually(lambda: statuses.count(423) == 1)  # It counts only the stops that it has run into.
    [first] = fleet.list("trips")

    operator.probe(first["id"], actions=1).expect(200)
    eventually(lambda: statuses.count(423) == 2)
    [second] = fleet.list("trips", state="open")
    operator.probe(second["id"], actions=2).expect(200)
    eventually(lambda: operator.get(f"trips/{second['id']}").probe["verdict"] == "passed")
    done = len(fleet.list("actions"))
    operator.reauthorize(second["id"]).expect(200)

    eventually(lambda: len(fleet.list("actions")) > done + 2)


def test_a_kill_cancels_the_step_under_way(fleet, operator, perform):
    perform(Part("bot", "job", lambda dice: well(dice, seconds=200), 0.02), fleet)
    eventually(lambda: fleet.list("actions"))

    kill = operator.kill(fleet)

    eventually(lambda: [action.get("outcome") for action in fleet.list("actions")] == ["cancelled"])
    operator.release(kill).expect(200)
    eventually(lambda: len(fleet.list("actions")) == 2)


def test_a_wire_waits_for_a_person_and_goes_once_approved(server, operator, perform):
    fleet = server.fleet(text=files("breaker.demo").joinpath("support.yaml").read_text())
    perform(Part("payables", "bill", well, 30, lambda dice: list(tasks.pay_by_wire(dice))[-1:]), fleet)

    [hold] = eventually(lambda: fleet.list("holds", state="waiting"))
    assert hold["action"] == "send_wire" and fleet.list("actions") == []
    operator.approve(hold["id"]).expect(200)

    eventually(
        lambda: ("send_wire", "ok") in [(one["action"], one.get("outcome")) for one in fleet.list("actions")]
    )


def test_the_starter_policy_stops_the_coder_through_the_proxy_and_it_finishes_once_resumed(fleet, operator):
    refused = threading.Event()

    class Watched(Link):
        def request(self, path, body=None):
            status, answer = super().request(path, body)
            if status != 200:
                refused.set()
            return status, answer

    with scripted_model.serve() as model:
        upstream = {"api": "openai", "url": f"http://127.0.0.1:{model.server_port}/v1", "key": "made-up-key"}
        fleet.server.admin.put(f"fleets/{fleet.name}/upstreams/{coder.UPSTREAM}", upstream).expect(201)
        agent = coder.Coder(Watched(fleet.server.url, fleet.token), step_seconds=0.01)
        agent.fix(1, is_broken=False)
        assert fleet.list("trips") == []

        stuck = in_background(lambda: agent.fix(2, is_broken=True))
        [trip] = eventually(lambda: fleet.list("trips"))
        assert trip["subject"].startswith("run:") and not stuck.done()
        assert refused.wait(60)
        operator.reauthorize(trip["id"]).expect(200)

        stuck.result(60)
        model.shutdown()
