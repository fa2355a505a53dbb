"""Snapshots of PostgreSQL, made and loaded by its own client programs."""

import os
import shutil
import subprocess
from pathlib import Path

from django.db import connection
from psycopg.conninfo import make_conninfo

from breaker.backups import MARK_RESTORED, BackupError


def dump(snapshot: Path) -> None:
    if not _our_tables():
        raise BackupError("the database has none of Breaker's tables. Is BREAKER_DATABASE_URL right?")
    _run("pg_dump", "--format=custom", f"--file={snapshot}", _database_option())


def load(snapshot: Path, keep_in: Path) -> None:
    script = snapshot.with_suffix(".sql")
    _run("pg_restore", "--clean", "--if-exists", "--no-owner", "--no-acl", f"--file={script}", str(snapshot))
    _suit_older_servers(script)
    # `--clean` drops only what the dump holds. Tables of later versions would then break the migration.
    drops = [f"--command=DROP TABLE {connection.ops.quote_name(name)} CASCADE" for name in _our_tables()]
    if drops:
        dump(keep_in / "breaker.pgdump")
    _run(
        "psql",
        *("--no-psqlrc", "--quiet", "--single-transaction", "--set=ON_ERROR_STOP=1", _database_option()),
        *("--command=SET client_min_messages = warning", *drops),
        *(f"--command={MARK_RESTORED}", f"--file={script}"),
    )


def _suit_older_servers(script: Path) -> None:
    """From version 17 on, pg_restore begins with a setting that older servers refuse."""
    setting = b"\nSET transaction_timeout = 0;"
    with script.open("r+b") as file:
        head = file.read(4096)
        file.seek(0)
        file.write(head.replace(setting, b"\n".ljust(len(setting)), 1))


def _our_tables() -> list[str]:
    ours = {"django_migrations", *connection.introspection.django_table_names()}
    present = connection.introspection.table_names()
    if not any(name.startswith("store_") for name in present):
        return []
    return [name for name in present if name in ours or name.startswith("store_")]


def _database_option() -> str:
    """Says where to connect, without the password: anyone on the machine can read a command line."""
    params = connection.get_connection_params()
    plain = {name: str(value) for name, value in params.items() if isinstance(value, str | int)}
    plain.pop("password", None)
    return f"--dbname={make_conninfo('', **plain)}"


def _run(program: str, *arguments: str) -> None:
    # Debian keeps the programs of each version in a folder of their own.
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    if not (path := shutil.which(program) or shutil.which(program, path=os.pathsep.join(debian))):
        raise BackupError(f"{program} is not installed. It comes with PostgreSQL's client programs")
    password = connection.settings_dict["PASSWORD"]
    environment = {**os.environ, "PGPASSWORD": password} if password else None
    done = subprocess.run([path, *arguments], env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BackupError(f"{program} failed: {done.stderr.strip()[-1000:]}")
