"""How long a database of release 1.0 with a million actions takes to upgrade, on SQLite and PostgreSQL.

python -m benchmarks.upgrade [ACTIONS]

The actions are a week of 1,000 agents, in runs of 20, added to the frozen database of that release.
"""

import csv
import io
import sys
import tempfile
import time
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.filling import fill
from tests.compatibility.frozen import FIRST, install
from tests.support import Server
from tests.support.services import Postgres

FLEET = "default"  # which has no actions yet


def add_history(count):
    """Returns what the actions cost. Subjects go in by hand, since their table had fewer columns."""
    from django.db import connection

    from benchmarks import history
    from breaker.engine.names import kind_of
    from breaker.store import codec
    from breaker.store.ledger import tables
    from breaker.store.models import Fleet

    fleet_id = Fleet.objects.values_list("id", flat=True).get(name=FLEET)
    actions, subjects, cost = history.past(1000, count, 20), {}, 0
    while batch := list(islice(actions, history.BATCH)):
        tables.ACTIONS.write(fleet_id, {action.id: action for action in batch})
        for action in batch:
            history.remember(subjects, action)
            cost += action.cost
    with connection.cursor() as cursor:
        cursor.executemany(
            "INSERT INTO store_subject (fleet_id, name, kind, seen_at, data) VALUES (%s, %s, %s, %s, %s)",
            [
                (fleet_id, name, kind_of(name), one.seen_at, codec.SUBJECT.dump(one))
                for name, one in subjects.items()
            ],
        )
    return cost


def seconds_to_open(server):
    start = time.perf_counter()
    with server.spawn("user", "list") as command:
        if command.popen.wait():
            raise SystemExit(command.output)
    return time.perf_counter() - start


def measure(name, server, count):
    cost = fill(install(FIRST, server), partial(add_history, count))
    upgrading, afterwards = seconds_to_open(server), seconds_to_open(server)
    report = server.cli(
        "spend", "--fleet", FLEET, "--by", "fleet", "--since", "2020-01-01", "--format", "csv"
    )
    [total] = csv.DictReader(io.StringIO(report.stdout))
    if (Decimal(total["cost"]), int(total["actions"])) != (cost, count):
        raise SystemExit(f"The totals are {total}, for {count:,} actions that cost {cost}.")
    print(f"  {name:<12}{upgrading:6.1f} s, and {afterwards:.1f} s the next time. The totals are exact.")


def main(count):
    print(f"The first command on a database of release 1.0 with {count:,} actions:")
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        measure("SQLite", Server(Path(folder, "sqlite")), count)
        url = postgres.create_database()
        measure("PostgreSQL", Server(Path(folder, "postgresql"), BREAKER_DATABASE_URL=url), count)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
