"""Opens what `freeze.py` kept of each release."""

import gzip
import json
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest

from tests.compatibility.freeze import FLEET, SETTINGS, stored
from tests.support import Fleet, Operator, require

RELEASES = sorted(Path(__file__).parent.glob("release-*"))
FIRST, *SINCE_1_1 = RELEASES


def each(releases):
    return pytest.mark.parametrize("release", releases, ids=lambda folder: folder.name)


def folder_for(release, server):
    return release / ("postgresql" if "BREAKER_DATABASE_URL" in server.env else "sqlite")


def facts_of(release, server):
    return json.loads((folder_for(release, server) / "facts.json").read_text())


def install(release, server):
    """Give a server that has not been started the release's database, just as that release left it."""
    server.env |= SETTINGS
    server.home.mkdir(mode=0o700, exist_ok=True)
    folder = folder_for(release, server)
    if url := server.env.get("BREAKER_DATABASE_URL"):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        pg_restore = require("pg_restore", install="apt install postgresql", folders=debian)
        with zipfile.ZipFile(folder / "backup.zip") as backup:
            dump = backup.read("breaker.pgdump")
        subprocess.run([pg_restore, "--single-transaction", f"--dbname={url}"], input=dump, check=True)
    else:
        packed = (folder / "breaker.sqlite3.gz").read_bytes()
        (server.home / "breaker.sqlite3").write_bytes(gzip.decompress(packed))
    return server


def query(server, sql, *values):
    url = server.env.get("BREAKER_DATABASE_URL")
    connection = psycopg.connect(url) if url else sqlite3.connect(server.home / "breaker.sqlite3")
    with closing(connection), connection:
        return connection.execute(sql, values).fetchall()


def contains(found, frozen):
    """Later releases may add fields and entries, and change nothing."""
    if isinstance(frozen, dict):
        return all(key in found and contains(found[key], value) for key, value in frozen.items())
    if isinstance(frozen, list):
        return all(any(contains(item, value) for item in found) for value in frozen)
    return found == frozen


def opened_whole(release, server):
    """The release's fleet, once the running server has shown all that was frozen with it."""
    facts = facts_of(release, server)
    server._people["root"] = Operator(server, "root", facts["password"], facts["tokens"]["admin"])
    fleet = Fleet(server, FLEET, facts["tokens"]["agent"])
    found = stored(fleet)
    for name, frozen in facts["lists"].items():
        assert frozen and [entry for entry in frozen if not contains(found[name], [entry])] == []
    booked = [
        action for action in found["actions"] if action.get("state") != "open" and not action.get("anomaly")
    ]
    total = spent(fleet)
    assert Decimal(total["cost"]) == sum(Decimal(action.get("cost", 0)) for action in booked) > 0
    assert total["actions"] == len(booked)
    assert server.admin.get(f"fleets/{FLEET}").policy == (release / "policy.yaml").read_text()
    assert "unchecked" not in server.cli("audit", "verify", "--head", facts["head"]).stderr
    return fleet


def spent(fleet):
    return fleet.server.admin.get("spend", fleet=fleet.name, since="2020-01-01").expect(200).total
