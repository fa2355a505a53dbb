"""Kills, hang-ups and crashes: each closes the upstream, and leaves no permit open or uncharged."""

import socket
import sqlite3
from contextlib import closing
from decimal import Decimal

from tests.support import eventually
from tests.support.agent import Agent, refusal_in
from tests.support.provider import Call, Say

FAIL = "SELECT RAISE(ABORT, 'the write failed')"


def settled(fleet):
    return eventually(lambda: [one for one in fleet.list("actions") if one["state"] == "settled"])


def test_a_kill_ends_a_request_in_flight(agent_under, provider, operator, form, stream, stall, in_background):
    agent = agent_under(form=form, stream=stream)
    provider.will(Say(stall=stall))
    reply = in_background(agent.send)
    eventually(lambda: provider.received)

    operator.kill(agent.fleet)

    assert "kill switch" in refusal_in(reply.result(30))
    [action] = settled(agent.fleet)
    assert action["outcome"] == "cancelled" and 0 < Decimal(action["cost"]) < 2
    eventually(lambda: provider.received[0].hung_up)


def test_a_kill_ends_a_stream_even_if_its_report_cannot_be_written(agent_under, own_server, provider, stall):
    agent = agent_under(on=own_server, stream=True)
    provider.will(Say(stall=stall))
    response = agent.open().getresponse()

    with closing(response), closing(sqlite3.connect(own_server.home / "breaker.sqlite3")) as database:
        database.execute(f"CREATE TRIGGER fails BEFORE UPDATE ON store_action BEGIN {FAIL}; END")
        own_server.admin.kill(agent.fleet)

        assert b"kill switch" in response.read()
    assert [action["state"] for action in agent.fleet.list("actions")] == ["open"]


def test_a_kill_ends_only_the_requests_that_it_covers(
    agent_under, provider, any_server, stall, in_background
):
    fleet = agent_under(on=any_server).fleet
    provider.will(Say(stall=stall))
    killed, spared = (in_background(Agent(fleet, headers={"Breaker-Run": run}).send) for run in "ab")
    eventually(lambda: len(provider.received) == 2)

    any_server.admin.kill(fleet, subject="run:a")

    killed.result(30).expect(400)
    stall.set()
    spared.result().expect(200)


def test_an_agent_that_hangs_up_is_charged_and_its_upstream_closed(agent_under, provider, stream, stall):
    agent = agent_under(stream=stream)
    provider.will(Say(calls=[Call("wire")], stall=stall))
    connection = agent.open()
    eventually(lambda: provider.received)

    connection.close()

    [action] = settled(agent.fleet)
    assert action["outcome"] == "cancelled" and Decimal(action["cost"]) > 0
    eventually(lambda: provider.received[0].hung_up)


def test_an_agent_that_does_not_read_leaves_no_permit_open(agent_under, provider):
    agent = agent_under(stream=True)
    provider.will(Say("word " * 2_000_000))

    with closing(agent.open()):
        assert [action["outcome"] for action in settled(agent.fleet)] == ["ok"]


def test_half_a_request_asks_for_nothing(agent_under, provider):
    agent = agent_under()
    head = (
        f"POST {agent.path} HTTP/1.1\r\nHost: x\r\nBreaker-Token: {agent.fleet.token}\r\nContent-Length: 99"
    )

    with socket.create_connection(("127.0.0.1", agent.fleet.server.port)) as connection:
        connection.sendall(f"{head}\r\n\r\n{{}}".encode())
        agent.send().expect(200)

    assert len(provider.received) == len(agent.fleet.list("actions")) == 1


def test_a_server_that_stops_or_dies_in_mid_stream_forgets_no_call(agent_under, own_server, provider, stall):
    agent = agent_under(on=own_server, stream=True)
    provider.will(Say(stall=stall))

    with closing(agent.open()):
        eventually(lambda: provider.received)
        own_server.restart()
    with closing(agent.open()) as connection:
        response = connection.getresponse()
        own_server.process.stop()
        assert b"shutting down" in response.read()
    own_server.start()

    stopped, crashed = agent.fleet.list("actions")
    assert (stopped["outcome"], crashed["state"]) == ("cancelled", "open") and Decimal(crashed["cost"]) >= 100
    eventually(lambda: all(one.hung_up for one in provider.received))


def test_without_a_decision_the_answer_is_503(agent_under, own_server, provider):
    agent = agent_under(on=own_server, form="messages")
    agent.send().expect(200)

    with closing(sqlite3.connect(own_server.home / "breaker.sqlite3")) as database:
        database.execute("ALTER TABLE store_action RENAME TO away")
        reply = agent.send().expect(503)
        database.execute("ALTER TABLE away RENAME TO store_action")

    assert (reply.type, reply.error["type"], reply.headers["Retry-After"]) == ("error", "api_error", "1")
    assert len(provider.received) == 1
    agent.send().expect(200)
