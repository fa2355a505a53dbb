import json
import re
import signal
import subprocess
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.support import Operator, Reply, Server, eventually, require
from tests.support.processes import is_listening
from tests.support.sessions import Session


def banner(server):
    return server.process.wait_until(lambda: "Ctrl-C" in server.process.output and server.process.output)


def long_poll(server, fleet, version):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=120)
    path = f"/api/v1/status?agent=bot&version={version}&wait=60"
    connection.request("GET", path, headers={"Authorization": f"Bearer {fleet.token}"})
    return closing(connection)


def test_the_first_start_prints_what_is_needed_and_later_starts_do_not(own_server):
    require("curl", install="apt install curl")
    output = banner(own_server)
    password = re.search(r"Password +(\S+)", output)[1]
    token = re.search(r"Agent token +(\S+)", output)[1]
    curl = re.search(r"^ *(curl .*)$", output, re.MULTILINE)[1]

    assert own_server.url in output
    assert json.loads(subprocess.check_output(curl, shell=True))["allowed"] is True
    assert Session(Operator(own_server, "admin", password, token=None)).get("/settings/").status == 200

    own_server.process.log.unlink()
    own_server.restart()

    assert "Password" not in banner(own_server)
    assert token not in own_server.process.output


def test_a_port_that_another_breaker_holds_is_refused(server, installation):
    message = installation.cli("serve", "--port", server.port, status=1).stderr

    assert f"Port {server.port} is in use" in message
    assert not installation.home.exists()


@pytest.mark.parametrize("option", [("--port", "70000"), ("--port", "http"), ("--workers", "0")])
def test_a_bad_option_is_named(installation, option):
    assert f"{option[0]}: must be a whole number" in installation.cli("serve", *option, status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_does_not_wait_for_long_polls(own_server, number):
    fleet = own_server.fleet()

    with long_poll(own_server, fleet, fleet.status().version):
        fleet.ask().expect(200)
        own_server.process.popen.send_signal(number)

        assert own_server.process.popen.wait(timeout=50) == 0  # before the poll's own 60 seconds

    assert "Traceback" not in own_server.process.output
    assert not is_listening(own_server.port)


def test_workers_do_not_outlive_the_main_process(tmp_path):
    with Server(tmp_path, workers=2) as server:
        server.process.stop(signal.SIGKILL)

        eventually(lambda: not is_listening(server.port))


@pytest.mark.usefixtures("many_open_files")
def test_more_than_a_thousand_long_polls_hold_up_nothing(own_server):
    fleet = own_server.fleet()
    version = fleet.status().version

    with ExitStack() as stack:
        polls = [stack.enter_context(long_poll(own_server, fleet, version)) for _ in range(1200)]
        fleet.ask().expect(200)
        own_server.admin.kill(fleet)

        assert all(Reply(poll.getresponse()).kills == ["fleet"] for poll in polls)


def test_servers_that_start_together_migrate_once_and_make_one_admin(any_installation):
    servers = [any_installation, any_installation.twin(), any_installation.twin()]

    with ExitStack() as stack:
        for server in servers:
            server.process = stack.enter_context(server.spawn("serve", "--port", server.port))
        outputs = [banner(server) for server in servers]

        assert all(server.is_healthy() for server in servers)
        assert sum("Password" in output for output in outputs) == 1


def test_the_demo_leaves_real_data_alone_and_cleans_up(installation, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    installation.env |= {"TMPDIR": str(scratch), "BREAKER_DATABASE_URL": "not to be read"}

    with installation.start("--demo").process as process:
        process.wait_until(lambda: len(process.children()) == 2)  # a worker, and the agents
        children = process.children()
        assert list(scratch.glob("*/breaker.sqlite3"))

        assert process.stop(signal.SIGINT) == 0

    assert not any(Path(f"/proc/{child}").exists() for child in children)
    assert not list(scratch.glob("breaker-demo-*"))
    assert not installation.home.exists()
