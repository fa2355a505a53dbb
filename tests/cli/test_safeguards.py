"""A process that does not match its database writes nothing to it, except a stop."""

import sqlite3
from contextlib import closing

import pytest

from tests.support import Server, free_port

WRONG = {"BREAKER_AUDIT_KEY": "not the key of the log"}


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    """The wrong key, on an installation that has the fleet `shop` and the user `vic`."""
    rightful = Server(tmp_path_factory.mktemp("stranger"))
    rightful.cli("token", "create", "--fleet", "shop")
    rightful.cli("user", "create", "vic", "--role", "viewer")
    return Server(rightful.folder, BREAKER_REDIS_URL=f"redis://127.0.0.1:{free_port()}", **WRONG)


@pytest.mark.parametrize(
    "command",
    [
        "serve --port 0",
        "worker",
        "user create eve --role admin",
        "user password vic",
        "user change vic --no-active --role admin",
        "token create --fleet shop",
        "policy apply - --fleet shop",
        "drill --fleet shop --url {url}",
    ],
)
def test_the_wrong_audit_key_is_refused(stranger, command):
    done = stranger.cli(*command.format(url=stranger.url).split(), stdin="rules: []", status=1)

    assert "kept under another key" in done.stderr


@pytest.mark.parametrize("command", ["token revoke 1", "user change vic --no-active"])
def test_shutting_out_needs_no_key(stranger, command):
    assert "wrong audit key" in stranger.cli(*command.split()).stderr


def test_a_kill_with_the_wrong_key_holds_and_the_log_can_be_mended(own_server):
    fleet = own_server.fleet()

    assert "wrong audit key" in Server(own_server.folder, **WRONG).cli("kill").stderr
    assert fleet.ask().reason == "killed"
    own_server.cli("token", "create", "--fleet", "shop")  # the log's key is still the server's
    assert "another key" in own_server.cli("audit", "verify", status=1).stderr

    own_server.cli("audit", "adopt-key", "--reason", "ana killed from her laptop")

    assert "unchecked: 1." in own_server.cli("audit", "verify").stderr


def test_an_earlier_release_only_kills(own_server):
    with closing(sqlite3.connect(own_server.home / "breaker.sqlite3", timeout=60)) as database, database:
        database.execute("INSERT INTO django_migrations VALUES (NULL, 'store', '9999_later', '2099-01-01')")

    assert "later release" in own_server.cli("serve", "--port", 0, status=1).stderr
    own_server.cli("kill")
