"""How long a kill takes while agents send more than the server can decide.

python -m benchmarks.overload
"""

import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.support import Server
from tests.support.load import BUDGET, Flood
from tests.support.services import Postgres
from tests.support.sessions import Session

KILLS = 7
TARGET_SECONDS = 1


def from_console(session, fleet, subject):
    start = time.perf_counter()
    session.post("/kills/", fleet=fleet.name, subject=subject).expect(302)
    return time.perf_counter() - start


def from_command_line(session, fleet, subject):
    """Includes starting Python. The id is printed once the kill is on disk."""
    command = [fleet.server.program, "kill", "--fleet", fleet.name, "--subject", subject]
    start = time.perf_counter()
    with subprocess.Popen(
        command, env=fleet.server.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert process.stdout.readline()
        return time.perf_counter() - start


def timings(way, session, fleet, label):
    return [way(session, fleet, f"run:{way.__name__}-{label}-{number}") for number in range(KILLS)]


def measure(name, server):
    fleet, session = server.fleet(BUDGET), Session(server.admin)
    for way in (from_console, from_command_line):
        idle = statistics.median(timings(way, session, fleet, "idle"))
        with Flood(fleet) as flood:
            flood.wait_until_shed()
            flooded = timings(way, session, fleet, "flooded")
        median, worst = statistics.median(flooded), max(flooded)
        print(
            f"  {name:<11}{way.__name__.replace('_', ' '):<18} idle {idle:.2f} s, flooded {median:.2f} s "
            f"({median / idle:.1f}x), worst {worst:.2f} s: {'met' if worst < TARGET_SECONDS else 'MISSED'}"
        )


def main():
    print(f"The median of {KILLS} kills, with the fleet's queue full. The target is {TARGET_SECONDS} s.")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        with Server(Path(folder, "sqlite")) as server:
            measure("SQLite", server)
        url = stack.enter_context(Postgres()).create_database()
        with Server(Path(folder, "postgresql"), BREAKER_DATABASE_URL=url) as server:
            measure("PostgreSQL", server)


if __name__ == "__main__":
    main()
