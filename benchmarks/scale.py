"""The rate on a large database beside an empty one's, and what an action costs on disk.

python -m benchmarks.scale [MILLIONS OF ACTIONS]
"""

import multiprocessing
import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks import load
from tests.support import Fleet, Server

FLEET = "large"


def fill(variables, millions):
    """For each million actions: 100,000 runs and 10,000 open permits."""
    os.environ.update(variables, DJANGO_SETTINGS_MODULE="breaker.settings")
    import django

    django.setup()
    from benchmarks import history
    from breaker.engine.commands import Actor
    from breaker.engine.parsing import parse_ask
    from breaker.store import fleets, ledger

    history.load(FLEET, agents=200, actions=millions * 10**6, open_trips=0, steps_a_run=9)
    fleets.save(FLEET, load.POLICY, Actor("benchmark"))
    ask = b'{"agent": "agent-%d", "action": "slow", "target": "service-0", "cost": "0.01", "ttl": 86400}'
    for _ in range(millions * 10):
        ledger.apply(FLEET, [parse_ask(ask % (number % 200)) for number in range(1000)])


def bytes_an_action(server):
    with closing(sqlite3.connect(server.home / "breaker.sqlite3")) as database:
        query = "SELECT page_count * page_size / (SELECT count(*) FROM store_action)"
        return database.execute(f"{query} FROM pragma_page_count, pragma_page_size").fetchone()[0]


def main(millions=1):
    with tempfile.TemporaryDirectory() as folder:
        empty, large = Server(Path(folder, "empty")), Server(Path(folder, "large"))
        large.cli("user", "list")  # makes the database
        filling = multiprocessing.get_context("spawn").Process(target=fill, args=[large.env, millions])
        filling.start()
        filling.join()
        if filling.exitcode:
            raise SystemExit("The history could not be loaded.")
        os.sync()
        with empty, large:
            old = Fleet(large, FLEET, large.cli("token", "create", "--fleet", FLEET).stdout.strip())
            new = empty.fleet(text=load.POLICY)
            found = load.in_turns({"empty": partial(load.run, new), "large": partial(load.run, old)})
            disk = bytes_an_action(empty)
    print(f"With {millions}M actions, {millions * 10**5:,} runs and {millions * 10**4:,} open permits")
    rate, base = found["large"].rate, found["empty"].rate
    print(f"  {rate:,.0f}/s against {base:,.0f}/s when empty: {rate / base:.0%}")
    print(f"  An action of the load takes {disk:,} bytes on disk, with its indexes and its share of its run.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
