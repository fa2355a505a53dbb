"""The rate with one and two workers, on one fleet and on many, and what limits each. Linux only.

python -m benchmarks.workers [ROUNDS]
"""

import os
import statistics
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks import load
from benchmarks.filling import add_fleet, fill
from benchmarks.usage import cpu_seconds
from tests.support import Server
from tests.support.services import Postgres

FLEETS = 50
BUSY = 0.85  # of the time
SETUPS = {"1 worker on 1 core": (1, 1), "1 worker": (1, None), "2 workers": (2, None)}  # workers, cores


class Round(NamedTuple):
    rate: float
    cores_used: float  # by the server
    busiest: float  # the share of a core that its busiest process used
    machine: float  # the share of all cores that was in use, by the load and the database too

    def limit(self):
        if self.machine >= BUSY:
            return "every core is busy"
        return "one process fills its core" if self.busiest >= BUSY else "waiting for a lock or the disk"


def add_fleets():
    return [add_fleet(f"fleet-{number}", load.POLICY) for number in range(FLEETS)]


@contextmanager
def held_to(cores):
    """A server that is started within this inherits the limit."""
    usual = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(usual)[-cores:] if cores else usual)
    try:
        yield
    finally:
        os.sched_setaffinity(0, usual)


def machine_ticks():
    """All of them, and the idle ones."""
    ticks = [int(one) for one in Path("/proc/stat").read_text().split()[1:9]]
    return sum(ticks), ticks[3] + ticks[4]


def one_round(server, token_file):
    processes = server.process.descendants()
    before, (all_before, idle_before) = [*map(cpu_seconds, processes)], machine_ticks()
    rate = load.finish(load.start(server.url, token_file, "fleets")).rate
    all_after, idle_after = machine_ticks()
    used = [(cpu_seconds(pid) - start) / load.SECONDS for pid, start in zip(processes, before, strict=True)]
    return Round(rate, sum(used), max(used), 1 - (idle_after - idle_before) / (all_after - all_before))


def measure(folder, new_variables, rounds):
    cases = {}
    with ExitStack() as stack:
        for index, (setup, (workers, cores)) in enumerate(SETUPS.items()):
            server = Server(folder / str(index), workers=workers, **new_variables())
            server.person("root", "admin")
            tokens = fill(server, add_fleets)
            with held_to(cores):
                stack.enter_context(server)
            for name, count in (("1 fleet", 1), (f"{FLEETS} fleets", FLEETS)):
                (server.folder / name).write_text("\n".join(tokens[:count]))
                cases[setup, name] = (server, server.folder / name)
        taken = [{case: one_round(*what) for case, what in cases.items()} for _ in range(rounds)]
    return {
        case: Round(*map(statistics.median, zip(*(one[case] for one in taken), strict=True)))
        for case in cases
    }


def show(database, results):
    print(f"{database}, on {len(os.sched_getaffinity(0))} cores that also run the load")
    base = next(iter(results.values())).rate
    for (setup, fleets), one in results.items():
        print(
            f"  {setup:20}{fleets:10}{one.rate:7,.0f}/s {one.rate / base:5.2f}x  {one.cores_used:.2f} cores,"
            f" busiest process {one.busiest:4.0%}, machine {one.machine:4.0%}: {one.limit()}",
            flush=True,
        )


def main(rounds=3):
    with tempfile.TemporaryDirectory() as folder:
        show("SQLite", measure(Path(folder, "sqlite"), dict, rounds))
        with Postgres() as postgres:

            def on_postgresql():
                return {"BREAKER_DATABASE_URL": postgres.create_database()}

            show("PostgreSQL", measure(Path(folder, "postgresql"), on_postgresql, rounds))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
