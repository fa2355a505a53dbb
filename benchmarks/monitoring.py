"""What a scrape and the sender's look at the outbox cost, with no history and with a great deal."""

import os
import tempfile
import time

ACTIONS = 1_000_000
UNSENT = 100_000


def cpu_milliseconds(function, times=20):
    function()
    start = time.process_time()
    for _ in range(times):
        function()
    return (time.process_time() - start) * 1000 / times


def repeat_row(model, count, **changed):
    """Copy the table's first row, with an SQL expression of `n` for each changed column."""
    from django.db import connection

    table = model._meta.db_table
    columns = [field.column for field in model._meta.fields if not field.primary_key]
    names = ", ".join(f'"{column}"' for column in columns)
    values = ", ".join(changed.get(column, f'"{column}"') for column in columns)
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < {count})"
            f" INSERT INTO {table} ({names}) SELECT {values} FROM (SELECT * FROM {table} LIMIT 1), series"
        )


def measure():
    from django.utils import timezone

    from breaker.api.metrics import view
    from breaker.engine.commands import SYSTEM
    from breaker.engine.parsing import parse_ask
    from breaker.jobs.notifications import schedule
    from breaker.store import channels, decisions, fleets, ledger
    from breaker.store.accounts.access import Access
    from breaker.store.models import ActionRow, Delivery, User

    viewer = User.objects.create(username="monitor", role="viewer")

    def scrape():
        view.scrape(Access(viewer))

    def look():
        list(schedule.due(timezone.now()))

    # No job runs here, so nothing is sent.
    channels.create(fleets.save("bench", None, SYSTEM).fleet, "http://127.0.0.1:9/", SYSTEM)
    ledger.apply("bench", [parse_ask(b'{"agent": "bot", "action": "work"}')])
    decisions.pause("bench", "agent:other", SYSTEM)
    before = cpu_milliseconds(scrape)
    repeat_row(ActionRow, ACTIONS, key="'copy-' || n", number="n", open_until="NULL", data="''")
    after = cpu_milliseconds(scrape)
    print(f"scrape: {before:.1f} ms of CPU; {after / before:.2f} times that with {ACTIONS:,} actions")
    before = cpu_milliseconds(look)
    repeat_row(Delivery, UNSENT)
    after = cpu_milliseconds(look)
    print(
        f"look at the outbox: {before:.1f} ms of CPU; {after / before:.2f} times that with {UNSENT:,} unsent"
    )


def main():
    with tempfile.TemporaryDirectory() as home:
        for name in [name for name in os.environ if name.startswith("BREAKER_")]:
            del os.environ[name]
        os.environ |= {"BREAKER_HOME": home, "DJANGO_SETTINGS_MODULE": "breaker.settings"}
        from breaker.cli import database

        with database.opened():
            measure()


if __name__ == "__main__":
    main()
