"""What earlier releases stored opens whole. If one of these fails, fix the code, never the fixture."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from breaker.engine.parsing import parse_policy
from tests.compatibility.freeze import ARGUMENTS, FLEET, SETTINGS, stored
from tests.support import Fleet, Operator, Server

RELEASES = sorted(Path(__file__).parent.glob("release-*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def holds(found, frozen):
    """Later releases may add fields and entries, and change nothing."""
    if isinstance(frozen, dict):
        return all(key in found and holds(found[key], value) for key, value in frozen.items())
    if isinstance(frozen, list):
        return all(any(holds(item, value) for item in found) for value in frozen)
    return found == frozen


def unpack(release, path):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.decompress((release / "breaker.sqlite3.gz").read_bytes()))


def opened_whole(server, release):
    facts = json.loads((release / "facts.json").read_text())
    server._people["root"] = Operator(server, "root", "", facts["tokens"]["admin"])
    fleet = Fleet(server, FLEET, facts["tokens"]["agent"])
    found = stored(fleet)
    for name, frozen in facts["lists"].items():
        assert frozen and [entry for entry in frozen if not holds(found[name], [entry])] == []
    assert server.admin.get(f"fleets/{FLEET}").policy == (release / "policy.yaml").read_text()
    server.cli("audit", "verify", "--head", facts["head"])
    return fleet


@each_release
def test_a_database_opens_whole_and_goes_on_deciding(release, tmp_path):
    server = Server(tmp_path, **SETTINGS)
    unpack(release, server.home / "breaker.sqlite3")
    with server:
        fleet = opened_whole(server, release)

        assert [fleet.ask(run="failing").reason, fleet.ask(target="bank").reason] == ["open", "killed"]
        server.admin.reauthorize(fleet.ask("treasurer").trip).expect(202)
        fleet.act(cost=4, args=ARGUMENTS)  # within the grant
        assert fleet.ask(cost=1).expect(423).rule == "budget"
        forms = [action["args"] for action in fleet.list("actions") if action.get("args")]
        assert len(forms) == 3 and len({(form["$digest"], form["intent"]) for form in forms}) == 1


@each_release
def test_a_backup_restores_whole_and_killed(release, tmp_path):
    server = Server(tmp_path, **SETTINGS)
    server.cli("restore", release / "backup.zip")
    with server:
        assert opened_whole(server, release).ask().reason == "killed"


@each_release
def test_a_policy_still_finds_each_of_its_meters(release, tmp_path):
    unpack(release, tmp_path / "database")
    with closing(sqlite3.connect(tmp_path / "database")) as database:
        versions = database.execute("SELECT text, slots FROM store_policyversion").fetchall()

    assert len(versions) == 2  # the starter too
    for text, slots in versions:
        assert {signal.key for signal in parse_policy(text).signals} == json.loads(slots).keys()
