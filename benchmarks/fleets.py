"""The rate of 2,000 active fleets beside one fleet's, and what they cost a quiet fleet. Linux only.

python -m benchmarks.fleets
"""

import statistics
import tempfile
import time
from pathlib import Path

from benchmarks import bystander, load
from benchmarks.bystander import Bystander, repeating
from benchmarks.filling import add_fleet, fill
from tests.support import Fleet, Server

FLEETS = 2000
TARGET_SHARE = 0.5


def add_many_fleets():
    """No two policies are the same text, so that none shares another's parsed rules."""
    return [add_fleet(f"fleet-{number}", f"{load.POLICY}# {number}\n") for number in range(FLEETS)]


def measure(server, tokens):
    one, many = server.folder / "one", server.folder / "many"
    one.write_text(tokens[0])
    many.write_text("\n".join(tokens))
    watcher, fleet = Bystander(server), Fleet(server, "fleet-0", tokens[0])

    def rate(token_file, seconds=3):
        return load.finish(load.start(server.url, token_file, "fleets", seconds=seconds)).rate

    def scrape():
        server.request("GET", "/metrics", token=server.admin.token).expect(200)

    print(bystander.HEADING)
    with watcher.watching(f"{FLEETS:,} fleets reach a new process", fleet):
        rate(many, 3 * bystander.SECONDS)
    start = time.perf_counter()
    scrape()
    idle_seconds = time.perf_counter() - start
    with (
        watcher.watching("They are active, with /metrics read", fleet),
        repeating(scrape, pause=5) as scrapes,
    ):
        rate(many, bystander.SECONDS)
    share = statistics.median(rate(many) / rate(one) for _ in range(load.ROUNDS))
    print(f"  /metrics takes {idle_seconds:.1f} s, and {max(scrapes):.1f} s under full load.")
    print(f"  They reach {share:.0%} of one fleet's rate: {'met' if share >= TARGET_SHARE else 'MISSED'}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        server.person("root", "admin")
        tokens = fill(server, add_many_fleets)
        with server:
            measure(server, tokens)


if __name__ == "__main__":
    main()
