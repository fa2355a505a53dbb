"""Agents and upstreams that go quiet: each wait has an end, and leaves no connection or permit open."""

import shutil
import socket
import sys
from contextlib import closing, suppress
from decimal import Decimal
from http.client import HTTPResponse
from pathlib import Path

import pytest

from tests.support import Server, eventually
from tests.support.agent import Agent, error_in
from tests.support.http import Reply
from tests.support.provider import Say

MIB = 1024 * 1024


@pytest.fixture(scope="module")
def impatient(tmp_path_factory, migrated_sqlite):
    folder = tmp_path_factory.mktemp("impatient")
    program = folder / "impatient"
    program.write_text(f"#!{sys.executable}\n{Path(__file__).with_name('impatient_server.py').read_text()}")
    program.chmod(0o700)
    server = Server(folder, program=program)
    server.home.mkdir(mode=0o700)
    shutil.copy(migrated_sqlite, server.home)
    with server as running:
        yield running


def half_sent(agent, size):
    """A connection that has sent all but the last byte of a body."""
    connection = socket.create_connection(("127.0.0.1", agent.fleet.server.port), timeout=60)
    head = f"POST {agent.path} HTTP/1.1\r\nHost: x\r\nBreaker-Token: {agent.fleet.token}\r\n"
    connection.sendall(f"{head}Content-Length: {size + 1}\r\n\r\n".encode() + b" " * size)
    return connection


def reply_on(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return Reply(response)


def test_an_upload_that_stalls_gets_408_and_is_closed(agent_under, impatient, provider):
    agent = agent_under(on=impatient)

    with half_sent(agent, 10) as connection:
        assert "did not arrive" in reply_on(connection).expect(408).error["message"]
        assert connection.recv(1) == b""
    assert provider.received == agent.fleet.list("actions") == []


def test_stalled_uploads_take_bounded_room_and_only_their_own_fleets(agent_under, impatient):
    agent, other = agent_under(on=impatient), agent_under(on=impatient)
    padded = b'{"messages": []}'.ljust(5 * MIB)

    def is_refused_beside_a_stalled_upload():
        """If the server is still reading the upload, either of the two may be the one that finds no room."""
        with suppress(ConnectionError), half_sent(agent, 19 * MIB):
            other.post(padded).expect(200)
            if agent.post(padded).status == 503:
                other.post(padded).expect(200)  # now that this fleet is known to be full
                return True
        return False

    eventually(is_refused_beside_a_stalled_upload)
    eventually(lambda: agent.post(padded).status == 200)


def test_a_silent_upstream_is_closed_and_charged(agent_under, impatient, provider, stream, stall):
    agent = agent_under(on=impatient, stream=stream)
    provider.will(Say(stall=stall))

    assert "sent nothing" in error_in(agent.send().expect(200 if stream else 502))["message"]

    [action] = agent.fleet.list("actions")
    assert action["outcome"] == "error" and 0 < Decimal(action["cost"]) < 2
    eventually(lambda: provider.received[0].hung_up)


@pytest.mark.parametrize(("ending", "sentence"), [("silence", "sent nothing"), ("kill", "kill switch")])
def test_an_upstream_that_stops_reading_never_gets_the_rest(
    agent_under, impatient, server, in_background, ending, sentence
):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        agent = agent_under(on=server if ending == "kill" else impatient, upstream={"url": url})
        reply = in_background(agent.post, b'{"messages": []}'.ljust(16 * MIB))
        listener.settimeout(60)
        with listener.accept()[0] as connection, connection.makefile("rb") as sent:
            connection.settimeout(60)
            assert sent.read(4) == b"POST"
            if ending == "kill":
                server.operator.kill(agent.fleet)

            assert sentence in reply.result(60).error["message"]
            assert len(sent.read()) < 15 * MIB
    eventually(lambda: [action["state"] for action in agent.fleet.list("actions")] == ["settled"])


def test_room_that_stays_reserved_is_a_429(agent_under, impatient, provider):
    agent = agent_under("name: tight, signal: tokens, limit: 1500", on=impatient)
    agent.fleet.ask(tokens=1000).expect(200)

    reply = agent.send().expect(429)

    assert (reply.error["type"], reply.headers["Breaker-Reason"]) == ("rate_limit_error", "reserved")
    assert int(reply.headers["Retry-After"]) >= 1 and provider.received == []


def test_after_sigkill_in_mid_stream_the_reservation_is_booked(agent_under, impatient, provider, stall):
    fleet = agent_under(on=impatient).fleet
    provider.will(Say(stall=stall))

    with closing(Agent(fleet, stream=True).open()) as connection:
        connection.getresponse()
        impatient.restart()

    def expired():
        fleet.report(agent="other").expect(200)  # Any decision books what has expired.
        return [one for one in fleet.list("actions") if one["agent"] == "bot" and one["state"] != "open"]

    [action] = eventually(expired)
    assert fleet.used("money") == Decimal(action["cost"]) >= 100
    eventually(lambda: provider.received[0].hung_up)
