"""PostgreSQL and Redis, each started on a free loopback port."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.support.processes import Process, free_port, is_listening, require


class Service:
    def __init__(self):
        # Not under pytest's own folder, which the `postgres` user may not enter.
        self.folder = Path(tempfile.mkdtemp(prefix="breaker-service-"))
        self.port = free_port()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Service):
    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self.bin = require("initdb", install="apt install postgresql", folders=debian).resolve().parent
        super().__init__()
        self.options = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(self.folder, "nobody")
            self.options["user"] = "nobody"
        initdb = [self.bin / "initdb", "data", "-U", "breaker", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([*initdb, "--no-locale"], check=True, capture_output=True, **self.options)

    def start(self):
        command = [self.bin / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        self.process = Process(command, self.folder / "log", **self.options)
        self.process.wait_until(self._accepts_connections)

    def stop(self):
        """Stop without a checkpoint, as in a crash: the next start recovers from the write-ahead log."""
        self.process.stop(signal.SIGQUIT)

    def url(self, database):
        return f"postgresql://breaker@127.0.0.1:{self.port}/{database}"

    def create_database(self):
        """The URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _accepts_connections(self):
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(Service):
    def __init__(self):
        self.program = require("redis-server", "valkey-server", install="apt install redis-server")
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [self.program, "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        self.process = Process(command, self.folder / "log", cwd=self.folder)
        self.process.wait_until(lambda: is_listening(self.port))

    def stop(self):
        self.process.kill()
