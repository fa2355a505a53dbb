"""Holds as an agent meets them, through real servers with two workers."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

from tests.support import eventually
from tests.support.openapi import check_answer

WIRES = "name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold"
WIRE = {"agent": "bot", "action": "wire", "args": {"to": "account-1", "amount": 100}}


@pytest.fixture
def start_waiting():
    """Sends an ask that waits, and gives its future answer and its hold."""
    with ThreadPoolExecutor() as pool:

        def start(fleet):
            answer = pool.submit(fleet.post, "permits?wait=60", WIRE)
            (hold,) = eventually(lambda: fleet.list("holds", state="waiting"))
            return answer, hold["id"]

        yield start


def test_an_approval_admits_the_action_that_the_person_saw_once(any_server):
    fleet = any_server.fleet(WIRES)
    held = fleet.ask(**WIRE).expect(429)
    check_answer("POST", "/api/v1/permits", 429, held.json)
    assert (held.reason, held.headers["Retry-After"]) == ("held", "5")
    assert held.url.endswith(f"/holds/{held.hold}/")
    assert fleet.ask(**WIRE).hold == held.hold
    fleet.ask(action="search").expect(200)

    any_server.admin.approve(held.hold).expect(200)

    assert fleet.ask(**WIRE | {"args": {"to": "account-2", "amount": 100}}).expect(429).hold != held.hold
    for _ in range(2):
        assert fleet.ask(**WIRE, id="first").expect(200).id == "first"
    assert fleet.ask(**WIRE, id="second").expect(429).hold != held.hold


def test_a_waiting_ask_gets_its_permit_when_a_person_approves(any_server, start_waiting):
    fleet = any_server.fleet(WIRES)
    answer, hold = start_waiting(fleet)

    any_server.admin.approve(hold).expect(200)

    permit = answer.result(30).expect(200)
    assert any_server.admin.get(f"holds/{hold}").permit == permit.id


def test_a_waiting_ask_is_told_why_it_was_denied(server, start_waiting):
    answer, hold = start_waiting(server.fleet(WIRES))

    server.admin.deny(hold, "wrong account").expect(200)

    refusal = answer.result(30).expect(403)
    assert (refusal.reason, refusal.hold) == ("denied", hold)
    assert "wrong account" in refusal.detail


@pytest.mark.parametrize("stop", ["killed", "open"])
def test_a_stop_ends_the_wait(server, start_waiting, stop):
    fleet = server.fleet(WIRES)
    answer, _ = start_waiting(fleet)

    server.admin.kill(fleet) if stop == "killed" else fleet.trip()

    assert answer.result(30).expect(423).reason == stop


def test_a_wait_that_runs_out_leaves_the_hold_waiting(server):
    fleet = server.fleet(WIRES)
    started = time.monotonic()

    held = fleet.post("permits?wait=0.3", WIRE).expect(429)

    assert time.monotonic() - started >= 0.3
    assert server.admin.get(f"holds/{held.hold}").state == "waiting"
    assert fleet.post("permits?wait=soon", WIRE).expect(400).field == "wait"


def test_an_agent_that_has_left_does_not_use_its_approval(server):
    fleet = server.fleet(WIRES)
    connection = HTTPConnection("127.0.0.1", server.port)
    headers = {"Authorization": f"Bearer {fleet.token}"}
    connection.request("POST", "/api/v1/permits?wait=60", json.dumps(WIRE), headers)
    (hold,) = eventually(lambda: fleet.list("holds"))
    connection.close()

    server.admin.approve(hold["id"]).expect(200)
    time.sleep(0.5)  # several checks of the waiting asks

    fleet.ask(**WIRE).expect(200)
