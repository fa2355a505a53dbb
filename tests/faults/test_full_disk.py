import shutil
import time

import pytest

from breaker.store import disk as reserve
from tests.support import Server, eventually
from tests.support.faults import SmallDisk
from tests.support.load import BUDGET
from tests.support.sessions import Session


@pytest.fixture
def disk(tmp_path):
    with SmallDisk(tmp_path / "disk") as mounted:
        yield mounted


@pytest.fixture
def cramped(disk, tmp_path, migrated_sqlite):
    """A server with its data, but not its log, on the small disk."""
    shutil.copy(migrated_sqlite, disk.folder)
    with Server(tmp_path, BREAKER_HOME=str(disk.folder)) as server:
        yield server


def test_on_a_full_disk_agents_are_refused_and_kills_land_every_way(disk, cramped):
    fleet = cramped.fleet(BUDGET)
    disk.fill()
    eventually(lambda: fleet.ask().status == 503)

    session = Session(cramped.admin)
    assert "disk is full" in session.get("/").text
    for way in (
        lambda: session.post("/kills/", fleet=fleet.name, subject="agent:console").expect(302),
        lambda: cramped.admin.kill(fleet, subject="agent:api"),
        lambda: cramped.cli("kill", "--fleet", fleet.name, "--subject", "agent:shell"),
        lambda: fleet.trip("agent:paused"),
    ):
        disk.fill()  # whatever filled it takes all that is given back
        way()

    time.sleep(2 * reserve.CHECK_SECONDS)
    for agent, reason in {"console": "killed", "api": "killed", "shell": "killed", "paused": "open"}.items():
        assert not fleet.status(agent).allowed
        assert fleet.ask(agent).expect(423).reason == reason  # a client that fails open would pass a 503
        fleet.report(agent).expect(503)
    assert "disk is full" in fleet.ask().expect(503).detail
    cramped.request("GET", "/healthz").expect(503)

    disk.free()
    eventually(cramped.is_healthy)
    fleet.ask().expect(200)
    assert (disk.folder / "breaker.sqlite3-reserve").stat().st_size == reserve.RESERVE_BYTES
    cramped.cli("audit", "verify")


def test_a_kill_lands_on_a_full_disk_with_no_server_running(disk, cramped):
    fleet = cramped.fleet(BUDGET)
    cramped.crash()
    cramped.cli("user", "list")  # closing the database deletes the files that SQLite works in
    disk.fill()

    cramped.cli("kill")

    disk.free()
    cramped.start()
    assert fleet.ask().reason == "killed"
