"""Pull the kill switch: with no options, on every agent of every fleet.

It writes straight to the database, so it needs no web server. From another machine, give --url. Work in
flight is cancelled. Only a person can release a kill, in the console or through the operator API. Prints
the kill's id.
"""

import argparse
import gc
import os

from breaker.cli import CommandError, actor, database, remote, safeguards, say, warn
from breaker.store import disk


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fleet", help="only this fleet")
    parser.add_argument(
        "--subject",
        default="fleet",
        help="only agent:NAME, run:ID, action:NAME, target:NAME or labels.KEY:VALUE",
    )
    parser.add_argument("--reason", default="", help="why, for the audit log")
    remote.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if server := remote.server_for(args):
        _on_server(server, args)
    else:
        _in_database(args)


def _on_server(server: remote.Server, args: argparse.Namespace) -> None:
    for option in ("fleet", "subject"):  # the API would take a blank for "all"
        if (value := getattr(args, option)) is not None and not value.strip():
            raise CommandError(f"--{option} is empty, so nothing was killed.")
    body = {"fleet": args.fleet, "subject": args.subject, "reason": args.reason}
    kill = server.json("POST", "kills", body=body)
    for fleet, kill_id in (kill.get("kills") or {kill["fleet"]: kill["id"]}).items():
        say(f"Killed {_covered(kill['subject'], fleet)} ({server.url}).")
        print(kill_id, flush=True)
    warn(kill.get("warnings", ()))


def _in_database(args: argparse.Namespace) -> None:
    gc.disable()  # Collecting would only slow the imports of a process that ends right after them.
    os.environ["DJANGO_SETTINGS_MODULE"] = "breaker.cli.kill_settings"
    disk.make_room(for_stop=True)  # before the database is opened, which takes some
    with database.opened():
        from breaker.store import kills, mistyped
        from breaker.store.models import Fleet

        kill, is_new = kills.engage(actor(), args.fleet, args.subject, args.reason)
        done = "Killed" if is_new else "You have already killed"
        say(f"{done} {_covered(kill.subject, kill.fleet)} ({database.describe()}).")
        print(kill.id, flush=True)
        if is_new:
            safeguards.warn_after_stop()
        covered = Fleet.objects.filter(id=kill.fleet_id) if kill.fleet_id else Fleet.objects.real()
        warn(mistyped.warnings(covered, kill.subject))
        if not Fleet.objects.exists():
            say(
                "Warning: this database has no fleets. Use the server's BREAKER_HOME or BREAKER_DATABASE_URL."
            )


def _covered(subject: str, fleet: object) -> str:
    what = "every agent" if subject == "fleet" else subject
    return f"{what} in the fleet {fleet}" if fleet else f"{what} in all fleets"
