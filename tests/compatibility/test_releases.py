"""What earlier releases stored opens whole. If one of these fails, fix the code, never the fixture."""

import gzip
import json
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from breaker.engine.parsing import parse_policy
from breaker.store import channels
from breaker.store.models import Channel
from tests.compatibility.freeze import ARGUMENTS, CHANNEL, FLEET, SETTINGS, stored
from tests.support import Fleet, Operator, Server
from tests.support.sessions import Session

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
    path.write_bytes(gzip.decompress((release / "sqlite/breaker.sqlite3.gz").read_bytes()))


def rows_of(release, scratch, query):
    unpack(release, scratch / "database")
    with closing(sqlite3.connect(scratch / "database")) as database:
        return database.execute(query).fetchall()


def facts_in(folder):
    return json.loads((folder / "facts.json").read_text())


def opened_whole(server, folder):
    facts = facts_in(folder)
    server._people["root"] = Operator(server, "root", facts["password"], facts["tokens"]["admin"])
    fleet = Fleet(server, FLEET, facts["tokens"]["agent"])
    found = stored(fleet)
    for name, frozen in facts["lists"].items():
        assert frozen and [entry for entry in frozen if not holds(found[name], [entry])] == []
    booked = [
        action for action in found["actions"] if action.get("state") != "open" and not action.get("anomaly")
    ]
    total = server.admin.get("spend", fleet=FLEET, since="2020-01-01").expect(200).total
    assert Decimal(total["cost"]) == sum(Decimal(action.get("cost", 0)) for action in booked) > 0
    assert total["actions"] == len(booked)
    assert server.admin.get(f"fleets/{FLEET}").policy == (folder.parent / "policy.yaml").read_text()
    assert "unchecked" not in server.cli("audit", "verify", "--head", facts["head"]).stderr
    return fleet


def assert_goes_on_deciding(fleet):
    assert [fleet.ask(run="failing").reason, fleet.ask(target="bank").reason] == ["open", "killed"]
    fleet.server.admin.reauthorize(fleet.ask("treasurer").trip).expect(202)
    fleet.act(cost=4, args=ARGUMENTS)  # within the grant
    assert fleet.ask(cost=1).expect(423).rule == "budget"
    forms = [action["args"] for action in fleet.list("actions") if action.get("args")]
    assert len(forms) == 3 and len({(form["$digest"], form["intent"]) for form in forms}) == 1


@each_release
def test_a_database_opens_whole_and_goes_on_deciding(release, tmp_path):
    server = Server(tmp_path, **SETTINGS)
    unpack(release, server.home / "breaker.sqlite3")
    with server:
        assert_goes_on_deciding(opened_whole(server, release / "sqlite"))
        assert Session(server.admin).get("/settings/").status == 200


@each_release
def test_a_backup_restores_whole_and_killed(release, any_installation):
    server = any_installation
    server.env |= SETTINGS
    folder = release / ("postgresql" if "BREAKER_DATABASE_URL" in server.env else "sqlite")
    server.cli("restore", folder / "backup.zip")
    with server:
        fleet = opened_whole(server, folder)
        assert fleet.ask().reason == "killed"

        server.admin.release(server.admin.get("kills").results[0]["id"]).expect(200)
        assert_goes_on_deciding(fleet)


@each_release
def test_a_channels_secrets_can_still_be_read(release, tmp_path, settings):
    settings.BREAKER_AUDIT_KEY = SETTINGS["BREAKER_AUDIT_KEY"]
    [(sealed,)] = rows_of(release, tmp_path, "SELECT sealed FROM store_channel")

    found = channels.credentials(Channel(sealed=sealed))

    assert found == (CHANNEL["url"], facts_in(release / "sqlite")["channel_secret"])


@each_release
def test_a_policy_still_finds_each_of_its_meters(release, tmp_path):
    versions = rows_of(release, tmp_path, "SELECT text, slots FROM store_policyversion")

    assert len(versions) == 2  # the starter too
    for text, slots in versions:
        assert {signal.key for signal in parse_policy(text).signals} == json.loads(slots).keys()
