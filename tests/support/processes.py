import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def require(*names, install, folders=()):
    """The path of the first of these programs that is installed. Without one, the test is skipped."""
    search = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    for name in names:
        if path := shutil.which(name, path=search):
            return Path(path)
    pytest.skip(f"{names[0]} is not installed: {install}")


def _ports():
    """Below the range that the system gives to outgoing connections, and each test worker's own."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = range(12_000 + worker % 16, 32_000, 16)
    return itertools.cycle(random.SystemRandom().sample(ports, len(ports)))


_PORTS = _ports()


def free_port():
    """A port that stays free while its server starts, or restarts."""
    while True:
        port = next(_PORTS)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def clean_environment():
    """This process's environment, without what would tie a child to the in-process tests' settings."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("BREAKER_", "DJANGO_"))}


def is_running(pid):
    state = subprocess.run(["ps", "-o", "state=", "-p", str(pid)], capture_output=True).stdout.strip()
    return state[:1] not in (b"", b"Z")


def children_of(pid):
    pgrep = require("pgrep", install="apt install procps")
    listed = subprocess.run([pgrep, "-P", str(pid)], capture_output=True).stdout
    return sorted(map(int, listed.split()))


class Process:
    """A program in a process group of its own, with its output in a file."""

    def __init__(self, command, log, **options):
        self.log = log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(
                [str(part) for part in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **options,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def children(self):
        return children_of(self.popen.pid)

    def descendants(self):
        """A server's workers, each followed by its decider if it has one."""
        return [one for child in self.children() for one in (child, *children_of(child))]

    def wait_until(self, condition):
        def ready():
            assert self.popen.poll() is None, f"{self.popen.args} ended:\n{self.output[-3000:]}"
            return condition()

        try:
            return eventually(ready, seconds=120)
        except BaseException:
            self.kill()
            raise

    def stop(self, number=signal.SIGTERM):
        """Signal the first process alone, as a service manager does, and return its exit status."""
        self.popen.send_signal(number)
        return self.popen.wait(60)

    def kill(self):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()
