"""Durable decisions a second on both databases, beside the peer if BREAKER_PEER names its environment."""

import os
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import load, plot
from tests.support import Server
from tests.support.services import Postgres

REPORTS_A_LIST = 100
SQLITE, POSTGRESQL, PEER = "SQLite", "PostgreSQL", "onedoor 0.8.1"


def on_two_servers(one, other):
    running = [load.start(fleet.server.url, fleet.token, connections=32) for fleet in (one, other)]
    results = [load.finish(wrk) for wrk in running]
    return max(results, key=lambda result: result.p99_ms)._replace(rate=sum(one.rate for one in results))


def beside_a_flood(quiet, busy):
    flood = load.start(busy.server.url, busy.token, connections=512)
    result = load.run(quiet, connections=1)
    load.finish(flood)
    return result


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = stack.enter_context(Postgres()).create_database()
        embedded = stack.enter_context(Server(folder / "sqlite"))
        first = stack.enter_context(Server(folder / "postgresql", BREAKER_DATABASE_URL=database))
        second = stack.enter_context(first.twin())
        fleet, quiet, shared, apart = (
            one.fleet(text=load.POLICY) for one in (embedded, embedded, first, first)
        )
        contenders = {
            SQLITE: partial(load.run, fleet),
            POSTGRESQL: partial(load.run, shared),
            "PostgreSQL, two servers, one fleet": partial(on_two_servers, shared, shared.through(second)),
            "PostgreSQL, two servers, two fleets": partial(on_two_servers, shared, apart.through(second)),
        }
        if environment := os.environ.get("BREAKER_PEER"):
            contenders[PEER] = stack.enter_context(load.peer(environment, folder))
        rates = load.in_turns(contenders)
        others = load.in_turns(
            {
                "One connection, SQLite": partial(load.run, fleet, connections=1),
                "One connection, PostgreSQL": partial(load.run, shared, connections=1),
                "One connection, beside 512 of another fleet": partial(beside_a_flood, quiet, fleet),
            }
        )
        in_lists = partial(load.run, fleet, script="lists", connections=8)
        lists = load.in_turns(
            {
                "Reports in lists, with args and results": in_lists,
                "Reports in lists, without": partial(in_lists, extra=["bare"]),
            }
        )
    show(rates, lists, others)


def show(rates, lists, others):
    print(f"Decisions at 64 connections: ten rules, every commit synced, the median of {load.ROUNDS} rounds")
    for name, result in rates.items():
        ratios = "".join(
            f"  {result.rate / rates[base].rate:5.2f}x {base}" for base in (SQLITE, PEER) if base in rates
        )
        print(f"  {name:44}{result.rate:7,.0f}/s  p99 {result.p99_ms:6.1f} ms{ratios}")
    if PEER not in rates:
        print("  For the peer, see docs/performance.md.")
    for name, result in lists.items():
        reports = result.rate * REPORTS_A_LIST
        print(f"  {name:44}{reports:7,.0f}/s  {reports / rates[SQLITE].rate:.2f}x {SQLITE}")
    for name, result in others.items():
        print(f"  {name:44}p50 {result.median_ms:6.2f} ms  p99 {result.p99_ms:6.1f} ms")
    if path := os.environ.get("BREAKER_PLOT"):
        Path(path).write_text(
            plot.bars("Decisions a second", {name: one.rate for name, one in rates.items()})
        )


if __name__ == "__main__":
    main()
