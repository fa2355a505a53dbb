"""Pull the kill switch: with no options, on every agent of every fleet.

It writes straight to the database, so it needs no web server. Work in flight is cancelled. Only a person
can release a kill, in the console or through the operator API. Prints the kill's id.
"""

import argparse
import gc
import os

from breaker.cli import actor, database, safeguards, say
from breaker.store import disk


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fleet", help="only this fleet")
    parser.add_argument(
        "--subject",
        default="fleet",
        help="only agent:NAME, run:ID, action:NAME, target:NAME or labels.KEY:VALUE",
    )
    parser.add_argument("--reason", default="", help="why, for the audit log")


def run(args: argparse.Namespace) -> None:
    gc.disable()  # Collecting would only slow the imports of a process that ends right after them.
    os.environ["DJANGO_SETTINGS_MODULE"] = "breaker.cli.kill_settings"
    disk.make_room(for_stop=True)  # before the database is opened, which takes some
    with database.opened():
        from breaker.store import kills
        from breaker.store.models import Fleet

        kill, is_new = kills.engage(actor(), args.fleet, args.subject, args.reason)
        what = "every agent" if kill.subject == "fleet" else kill.subject
        where = f"the fleet {kill.fleet}" if kill.fleet else "all fleets"
        say(f"{'Killed' if is_new else 'You have already killed'} {what} in {where} ({database.describe()}).")
        print(kill.id, flush=True)
        if is_new:
            safeguards.warn_after_stop()
        if not Fleet.objects.exists():
            say(
                "Warning: this database has no fleets. Use the server's BREAKER_HOME or BREAKER_DATABASE_URL."
            )
