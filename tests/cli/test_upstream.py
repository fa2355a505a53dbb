import sqlite3
import zipfile
from contextlib import closing

import pytest

from breaker.cli.commands.upstream import APIS
from breaker.store.models import Upstream
from tests.support import Server

KEY = "made-up-provider-key"
ADD = ["upstream", "add", "claude", "--fleet", "ci", "--api", "anthropic", "--url", "http://127.0.0.1:9/base"]


@pytest.fixture
def installation(tmp_path):
    return Server(tmp_path)


def test_the_apis_on_offer_are_the_stores():
    assert list(APIS) == Upstream.Api.values


def test_an_upstream_is_added_given_a_new_key_and_removed(installation):
    options = ("--key-stdin", "--header", f"X-Project: {KEY}", "--pass", "/files*")
    added = installation.cli(*ADD, *options, stdin=f"\ufeff{KEY}\r\n")
    installation.cli("upstream", "add", "claude", "--fleet", "ci", "--key-stdin", stdin=f"{KEY}-2")
    listed = installation.cli("upstream", "list").stdout
    installation.cli("backup", "backup.zip")

    assert added.stdout == "http://127.0.0.1:8000/proxy/claude\n"
    assert listed.split("  ") == [
        "ci",
        "claude",
        "anthropic",
        "http://127.0.0.1:9/base",
        "key",
        "not called yet\n",
    ]
    with closing(sqlite3.connect(installation.home / "breaker.sqlite3")) as database:
        stored = database.execute("SELECT passes, header_names FROM store_upstream").fetchall()
    assert stored == [('["/files*"]', '["x-project"]')]
    with zipfile.ZipFile(installation.folder / "backup.zip") as archive:
        backup = archive.read("breaker.sqlite3")
    assert b"127.0.0.1:9/base" in backup
    assert KEY.encode() not in backup + added.stderr.encode()
    installation.cli("upstream", "remove", "claude", "--fleet", "ci")
    assert "no upstream" in installation.cli("upstream", "remove", "claude", "--fleet", "ci", status=1).stderr


def test_a_mistake_is_named_and_creates_nothing(installation):
    assert "needs --api and --url" in installation.cli("upstream", "add", "claude", status=1).stderr
    assert "key is empty" in installation.cli(*ADD, "--key-stdin", stdin="\n", status=1).stderr
    refusal = installation.cli(*ADD, "--key-stdin", stdin=f"{KEY}\nmore", status=1).stderr
    assert "one word" in refusal and KEY not in refusal
    assert "no fleet" in installation.cli("upstream", "list", "--fleet", "ci", status=1).stderr


def test_adopting_an_audit_key_names_the_upstreams_that_need_theirs_again(installation):
    installation.cli(*ADD, "--key-stdin", stdin=KEY)
    installation.env["BREAKER_AUDIT_KEY"] = "another-audit-key-" * 4

    advice = installation.cli("audit", "adopt-key", "--reason", "The key was lost.").stderr
    assert "unreadable key" in installation.cli("upstream", "list").stdout
    installation.cli(*advice.rpartition(": breaker ")[2].split(), stdin=KEY)
    assert "unreadable" not in installation.cli("upstream", "list").stdout
