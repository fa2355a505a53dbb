"""Refusals that may lift: caps, reservations and holds."""

import socket
from contextlib import closing

import pytest

from tests.support import eventually
from tests.support.agent import FORMATS, Agent, add_upstream, has_call, refusal_in
from tests.support.provider import Call, Say

HOLD_WIRES = "name: wires, signal: actions, match: {action: wire}, limit: 0, effect: hold"
HOLD_CHATS = "name: big-model, signal: actions, match: {target: m-1}, limit: 0, effect: hold"


def waiting_hold(fleet):
    return eventually(lambda: fleet.list("holds", state="waiting"))[0]


def hang_up(connection):
    """Waits until the server has noticed, since an approval that came first would rightly be used."""
    with closing(connection):
        connection.sock.shutdown(socket.SHUT_WR)
        assert connection.sock.recv(1) == b""


def test_a_cap_that_lifts_in_a_moment_is_waited_out(agent_under):
    agent = agent_under("name: pace, signal: actions, limit: 1, window: 1s, effect: cap")

    assert [agent.send().status for _ in range(2)] == [200, 200]


@pytest.mark.parametrize(("window", "status"), [("50s", 429), ("1h", 400)])
def test_a_longer_cap_says_whether_to_retry(agent_under, provider, window, status):
    agent = agent_under(f"name: pace, signal: actions, limit: 1, window: {window}, effect: cap")
    agent.send().expect(200)

    reply = agent.send().expect(status)

    assert reply.headers["Breaker-Reason"] == "capped" and len(provider.received) == 1
    assert (10 < int(reply.headers.get("Retry-After", 0)) <= 60) == (status == 429)


def test_a_call_waits_for_room_that_another_has_reserved(agent_under, provider, stall, in_background):
    agent = agent_under("name: tight, signal: tokens, limit: 1500")
    provider.will(Say(stall=stall))
    first = in_background(agent.send)
    eventually(lambda: provider.received)
    second = in_background(agent.send)

    with pytest.raises(TimeoutError):
        second.result(0.3)
    assert len(provider.received) == 1
    stall.set()
    assert (first.result().status, second.result().status) == (200, 200)


def test_a_held_tool_call_goes_on_once_approved(agent_under, provider, operator, form, in_background):
    agent, call = agent_under(HOLD_WIRES, form=form, stream=True), Call("wire", {"to": "acme"})
    provider.will(Say(calls=[Call("read"), call]))
    reply = in_background(agent.send)

    hold = waiting_hold(agent.fleet)
    assert hold["args"] == {"to": "acme"} and not reply.done()
    operator.approve(hold["id"]).expect(200)

    assert has_call(reply.result(), call) and len(provider.received) == 1
    assert [one["action"] for one in agent.fleet.list("actions")] == ["wire", "read", "chat"]


def test_a_denied_tool_call_is_refused_with_the_reason(agent_under, provider, operator, in_background):
    agent = agent_under(HOLD_WIRES)
    provider.will(Say(calls=[Call("wire")]))
    reply = in_background(agent.send)

    operator.deny(waiting_hold(agent.fleet)["id"], "wrong account").expect(200)

    assert "wrong account" in refusal_in(reply.result())
    assert reply.result().headers["Breaker-Reason"] == "denied"


def test_a_held_model_call_reaches_the_provider_once_approved(agent_under, provider, operator, in_background):
    agent = agent_under(HOLD_CHATS)
    reply = in_background(agent.send)

    hold = waiting_hold(agent.fleet)
    assert provider.received == []
    operator.approve(hold["id"]).expect(200)

    assert "Hello there." in reply.result().expect(200).text


def test_a_held_call_to_a_listed_route_goes_out_under_the_newest_key(
    agent_under, provider, operator, in_background
):
    listed = {"pass": ["/files"]}
    agent = agent_under("name: all, signal: actions, limit: 0, effect: hold", upstream=listed)
    reply = in_background(agent.post, {}, "/proxy/chat/files")
    hold = waiting_hold(agent.fleet)

    add_upstream(agent.fleet, provider, "chat", key="the-new-key", **listed)
    operator.approve(hold["id"]).expect(200)

    reply.result().expect(200)
    assert [one.headers["authorization"] for one in provider.received] == ["Bearer the-new-key"]


@pytest.mark.parametrize("headers", [{"Breaker-Run": "job"}, {}], ids=["named run", "first call"])
def test_a_hold_outlasts_its_request_for_the_same_call(agent_under, provider, operator, headers):
    fleet = agent_under(HOLD_WIRES).fleet
    agent = Agent(fleet, headers=headers)
    provider.will(
        Say(calls=[Call("wire", {"to": "acme"})]), Say(calls=[again := Call("wire", {"to": "acme"})])
    )
    connection = agent.open()
    hold = waiting_hold(fleet)

    hang_up(connection)
    operator.approve(hold["id"]).expect(200)

    assert has_call(agent.send(), again)


def test_an_approved_first_call_admits_none_of_another_conversation(agent_under, provider, operator):
    agent = agent_under(HOLD_WIRES)
    provider.will(Say(calls=[Call("wire")]), Say(calls=[Call("wire")]))
    connection = agent.open()
    approved = waiting_hold(agent.fleet)
    hang_up(connection)
    operator.approve(approved["id"]).expect(200)

    with closing(Agent(agent.fleet, text="Do something else.").open()):
        assert waiting_hold(agent.fleet)["id"] != approved["id"]


def test_two_held_calls_of_one_answer_each_need_an_approval(agent_under, provider, operator, in_background):
    agent = agent_under(HOLD_WIRES)
    provider.will(Say(calls=[Call("wire", {"to": "a"}), Call("wire", {"to": "b"})]))
    reply = in_background(agent.send)

    for account in "ab":
        hold = waiting_hold(agent.fleet)
        assert hold["args"] == {"to": account} and not reply.done()
        operator.approve(hold["id"]).expect(200)

    assert reply.result().expect(200).text.count('"name": "wire"') == 2
    assert len(agent.fleet.list("holds", state="used")) == 2


def test_a_held_stream_is_kept_alive_in_every_format(agent_under, operator):
    """The formats share one test, because the first sign of life takes ten seconds."""
    agents = [agent_under(HOLD_CHATS, form=form, stream=True) for form in FORMATS]
    connections = [agent.open() for agent in agents]

    for agent, connection in zip(agents, connections, strict=True):
        with closing(connection):
            response = connection.getresponse()
            assert (response.status, response.headers["Content-Type"]) == (200, "text/event-stream")
            assert response.read1().endswith(b"\n\n")
            operator.approve(waiting_hold(agent.fleet)["id"]).expect(200)
            assert b"there." in response.read()


@pytest.mark.parametrize(
    "rule", [HOLD_WIRES, "name: pace, signal: actions, limit: 1, window: 9s, effect: cap"]
)
def test_a_kill_ends_a_wait(agent_under, provider, operator, rule, in_background):
    agent = agent_under(rule)
    provider.will(Say(calls=[Call("wire")]))
    reply = in_background(agent.send)
    eventually(lambda: agent.fleet.used("money"))

    operator.kill(agent.fleet)

    assert reply.result(5).expect(400).headers["Breaker-Reason"] == "killed"
