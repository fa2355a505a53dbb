"""What keeping spend totals costs: a server beside one that is patched to keep none. Linux only.

python -m benchmarks.spend [ROUNDS]
"""

import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import load
from benchmarks.usage import Worker
from tests.support import Server

SECONDS = 2
TARGET = 0.05

WITHOUT_TOTALS = f"""#!{sys.executable}
import sys

from breaker.cli import main, webserver


def run(server, run=webserver.WebServer.run):
    from breaker.store.spend import totals

    totals.Changes.book = totals.write = lambda *_: None
    run(server)


webserver.WebServer.run = run
sys.exit(main())
"""


def one_round(fleet):
    """Seconds for each request: by the clock, and of the server's processor time."""
    worker = Worker(fleet.server)
    before = worker.cpu_seconds()
    rate = load.run(fleet, seconds=SECONDS).rate
    return 1 / rate, (worker.cpu_seconds() - before) / (rate * SECONDS)


def booked(fleet):
    return fleet.server.admin.get("spend", fleet=fleet.name).expect(200).total["actions"]


def main(rounds=15):
    with tempfile.TemporaryDirectory() as folder:
        patched = Path(folder, "breaker")
        patched.write_text(WITHOUT_TOTALS)
        patched.chmod(0o700)
        with Server(Path(folder, "with")) as usual, Server(Path(folder, "without"), program=patched) as bare:
            fleets = [server.fleet(text=load.POLICY) for server in (usual, bare)]
            pairs = [[*map(one_round, fleets)] for _ in range(rounds + 1)][1:]  # the first warms up
            if [bool(booked(fleet)) for fleet in fleets] != [True, False]:
                raise SystemExit("Exactly one of the servers must keep totals.")
    by_clock, by_cpu = (statistics.median(one[at] / other[at] - 1 for one, other in pairs) for at in (0, 1))
    print(
        f"Spend totals add {by_clock:.1%} to a request's time, and {by_cpu:.1%} to its processor time"
        f" (median of {rounds} rounds): {'met' if by_clock < TARGET else 'MISSED'}"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
