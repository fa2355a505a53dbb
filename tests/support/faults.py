"""Real faults to put a server through: a full disk, a shifted clock, a frozen process and a pooler."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from tests.support.processes import Process, is_listening, require
from tests.support.services import Service
from tests.support.waiting import eventually


class SmallDisk:
    """A file system of its own, in memory."""

    def __init__(self, folder, megabytes=48):
        self.folder, self.megabytes = folder, megabytes
        self._ballast = folder / "ballast"

    def __enter__(self):
        if os.geteuid():
            pytest.skip("mounting a small disk needs root")
        self.folder.mkdir()
        options = ["-t", "tmpfs", "-o", f"size={self.megabytes}m"]
        subprocess.run(["mount", *options, "tmpfs", self.folder], check=True)
        return self

    def __exit__(self, *_):
        subprocess.run(["umount", "--lazy", self.folder], check=True)

    def fill(self):
        with suppress(OSError), self._ballast.open("ab", buffering=0) as ballast:
            while True:
                ballast.write(bytes(4096))

    def free(self):
        self._ballast.unlink()


class ShiftedClock:
    """The wall clock of the processes that are started with `variables`."""

    def __init__(self, folder):
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if library is None:
            pytest.skip("libfaketime is not installed: apt install libfaketime")
        self._setting = folder / "clock"
        self.set(0)
        self.variables = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self._setting),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        }

    def set(self, seconds_ahead):
        staged = self._setting.with_name("next-clock")
        staged.write_text(f"{seconds_ahead:+d}\n")
        staged.replace(self._setting)


class PgBouncer(Service):
    def __init__(self, postgres, mode):
        self.program = require("pgbouncer", install="apt install pgbouncer", folders=["/usr/sbin"])
        super().__init__()
        self.postgres = postgres
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=breaker\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = {mode}\ndefault_pool_size = 40\n"
        )

    def start(self):
        options = {}
        if os.geteuid() == 0:  # PgBouncer refuses to run as root.
            shutil.chown(self.folder, "nobody")
            options["user"] = "nobody"
        self.process = Process(
            [self.program, "pgbouncer.ini"], self.folder / "log", cwd=self.folder, **options
        )
        self.process.wait_until(lambda: is_listening(self.port))

    def stop(self):
        self.process.kill()

    def url(self, direct_url):
        return direct_url.replace(f":{self.postgres.port}/", f":{self.port}/")


def open_writes(server):
    """How many of the database's sessions have locked a row, and are waiting for their client."""
    with psycopg.connect(server.env["BREAKER_DATABASE_URL"]) as connection:
        return connection.execute(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
            " AND state = 'idle in transaction' AND backend_xid IS NOT NULL"
        ).fetchone()[0]


@contextmanager
def frozen_in_a_transaction(server):
    """Stops a busy server's processes at a moment when it holds a lock."""

    def caught():
        os.killpg(server.process.popen.pid, signal.SIGSTOP)
        time.sleep(0.05)  # a commit that was on its way arrives
        return open_writes(server) or os.killpg(server.process.popen.pid, signal.SIGCONT)

    try:
        eventually(caught)
        yield
    finally:
        os.killpg(server.process.popen.pid, signal.SIGCONT)


_LOCK_AND_FREEZE = """
import os, signal
from breaker.store import ledger
from breaker.store.models import Installation
with ledger.locked_if_free({names!r}, wait=True):
    Installation.lock()
    print("frozen", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
"""


@contextmanager
def frozen_holding(server, fleets):
    """A process of Breaker's that froze with these fleets and the audit log locked."""
    script = _LOCK_AND_FREEZE.format(names=[fleet.name for fleet in fleets])
    with server.spawn("manage", "shell", "--command", script) as process:
        process.wait_until(lambda: "frozen\n" in process.output)
        yield
