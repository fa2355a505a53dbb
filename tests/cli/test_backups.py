import io
import json
import shutil
import stat
import subprocess
import zipfile

import pytest

from breaker.backups.archive import MANIFEST
from tests.support import Server
from tests.support.load import Traffic

BUDGET = "name: budget, signal: spend, per: fleet, limit: 1000000"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """An installation with one fleet, and its backup.zip."""
    installation = Server(tmp_path_factory.mktemp("original"))
    installation.cli("token", "create", "--fleet", "shop")
    installation.cli("backup", "backup.zip")
    return installation


def test_a_backup_made_under_load_restores_killed_with_its_books(any_installation):
    with any_installation as server:
        fleet = server.fleet(BUDGET)
        with Traffic(fleet, agents=4) as traffic:
            traffic.wait_for(200)
            settled_before = len(traffic.settled)
            server.cli("backup", "backup.zip")
            traffic.wait_for(200)
        assert "is running" in server.cli("restore", "backup.zip", status=1).stderr

    server.cli("restore", "backup.zip")

    with server:
        assert fleet.ask().reason == "killed"
        assert settled_before <= fleet.used("budget", "fleet") < len(traffic.settled)
        (kill,) = server.admin.get("kills").results
        server.admin.release(kill["id"]).expect(200)
        fleet.ask().expect(200)
    server.cli("audit", "verify")
    assert list(server.home.glob("replaced-*/breaker.*"))


def test_a_server_on_another_machine_blocks_a_restore(postgres_server, tmp_path):
    elsewhere = Server(tmp_path, BREAKER_DATABASE_URL=postgres_server.env["BREAKER_DATABASE_URL"])
    elsewhere.cli("backup", "backup.zip")

    assert "sessions from 127.0.0.1" in elsewhere.cli("restore", "backup.zip", status=1).stderr


def test_postgresql_moves_to_an_empty_database_through_a_pipe(postgres, tmp_path):
    old, new = (Server(tmp_path, BREAKER_DATABASE_URL=postgres.create_database()) for _ in range(2))
    old.cli("token", "create", "--fleet", "shop")

    backup = subprocess.check_output([old.program, "backup", "-"], env=old.env)
    subprocess.run([new.program, "restore", "-"], env=new.env, input=backup, check=True)

    assert "rules:" in new.cli("policy", "export", "--fleet", "shop").stdout


def test_a_newer_client_restores_to_an_older_server(postgres, tmp_path):
    server = Server(tmp_path, BREAKER_DATABASE_URL=postgres.create_database())
    server.cli("token", "create", "--fleet", "shop")
    server.cli("backup", "backup.zip")
    (tmp_path / "pg_restore").write_text(
        f'#!/bin/sh\n"{postgres.bin}/pg_restore" "$@" || exit\n'
        "for one; do case $one in --file=*) script=${one#*=};; esac; done\n"
        'grep -q transaction_timeout "$script" || sed -i "2i SET transaction_timeout = 0;" "$script"\n'
    )
    (tmp_path / "pg_restore").chmod(0o700)
    server.env["PATH"] = f"{tmp_path}:{server.env['PATH']}"

    server.cli("restore", "backup.zip")


def repacked(data, **manifest):
    """Without compression, in which a flipped bit may change nothing."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed := io.BytesIO(), "w") as new:
        new.writestr(MANIFEST, json.dumps(json.loads(old.read(MANIFEST)) | manifest))
        new.writestr("breaker.sqlite3", old.read("breaker.sqlite3"))
    return packed.getvalue()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: repacked(data).replace(b"shop", b"shoq", 1), "damaged"),
        (lambda data: repacked(data, version="99.0rc1"), "newer than this one"),
        (lambda data: repacked(data, format=2, database={"changed": True}), "newer than this one"),
        (lambda data: repacked(data, database="postgresql"), "holds a postgresql database"),
    ],
    ids=["empty", "cut", "flipped", "later-release", "later-format", "other-database"],
)
def test_a_backup_that_cannot_be_used_changes_nothing(original, tmp_path, spoil, cause):
    (tmp_path / "spoilt").write_bytes(spoil((original.folder / "backup.zip").read_bytes()))
    before = (original.home / "breaker.sqlite3").read_bytes()

    assert cause in original.cli("restore", tmp_path / "spoilt", status=1).stderr
    assert (original.home / "breaker.sqlite3").read_bytes() == before


def test_a_backup_is_private_and_holds_no_key(original):
    with zipfile.ZipFile(original.folder / "backup.zip") as archive:
        content = b"".join(map(archive.read, archive.namelist()))

    assert stat.S_IMODE((original.folder / "backup.zip").stat().st_mode) == 0o600
    assert not any(
        (original.home / key).read_bytes().strip() in content for key in ("audit.key", "secret.key")
    )


def test_a_new_machine_needs_the_logs_key_whoever_made_the_backup(original, installation, tmp_path):
    backup = tmp_path / "backup.zip"
    installation.env["BREAKER_AUDIT_KEY"] = "not the key of the log"
    Server(original.folder, BREAKER_AUDIT_KEY="not the key of the log").cli("backup", backup)
    assert "another key" in installation.cli("restore", backup, status=1).stderr

    del installation.env["BREAKER_AUDIT_KEY"]
    installation.env["BREAKER_AUDIT_KEY_FILE"] = str(original.home / "audit.key")
    installation.cli("restore", backup)
    installation.cli("audit", "verify")


def test_a_database_that_no_longer_opens_can_be_restored(original, installation):
    installation.home.mkdir()
    (installation.home / "breaker.sqlite3").write_bytes(b"ruined" * 1000)
    assert "Cannot use the database" in installation.cli("audit", "verify", status=1).stderr

    installation.cli("restore", original.folder / "backup.zip", "--lost-audit-key")

    assert "unchecked: 2." in installation.cli("audit", "verify").stderr
    assert "rules:" in installation.cli("policy", "export", "--fleet", "shop").stdout


def test_a_backup_unpacked_by_hand_starts_killed_too(original, installation):
    with zipfile.ZipFile(original.folder / "backup.zip") as archive:
        archive.extract("breaker.sqlite3", installation.home)
    shutil.copy(original.home / "audit.key", installation.home)
    token = installation.cli("token", "create", "--fleet", "shop").stdout.strip()

    with installation as server:
        answer = server.request("POST", "/api/v1/permits", {"agent": "a", "action": "b"}, token=token)

    assert answer.reason == "killed"


def test_a_backup_replaces_only_an_older_backup(original):
    original.cli("backup", "backup.zip")

    assert "not an older backup" in original.cli("backup", original.home / "breaker.sqlite3", status=1).stderr


def test_the_wrong_folder_is_not_backed_up_as_if_it_were_empty(installation):
    assert "no database" in installation.cli("backup", "backup.zip", status=1).stderr
    assert not (installation.folder / "backup.zip").exists()
