"""Show who spent what, the costliest first. With no dates, it covers this month.

Dates are in each fleet's time zone, and --until is excluded.
"""

import argparse
import csv
import io
import sys

from breaker.cli import database, print_table, remote, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fleet", help="only this fleet")
    parser.add_argument(
        "--by",
        action="append",
        metavar="NAMES",
        help="any of day, month, fleet, agent, model and action, and one labels.KEY (default: agent)",
    )
    parser.add_argument("--since", metavar="DATE", help="the first day, such as 2026-03-01")
    parser.add_argument("--until", metavar="DATE", help="the day after the last")
    parser.add_argument("--format", choices=["table", "csv"], default="table", type=str.lower)
    remote.add_arguments(parser)


def run(args: argparse.Namespace) -> None:
    by = ",".join(args.by or ["agent"])
    if server := remote.server_for(args):
        query = {"fleet": args.fleet, "by": by, "since": args.since, "until": args.until, "format": "csv"}
        text = server.request("GET", "spend", **query).content.decode()
    else:
        with database.opened():
            text = _local_csv(args, by)
    if args.format == "csv":
        sys.stdout.buffer.write(text.encode())
        return
    header, *rows = csv.reader(io.StringIO(text.removeprefix("\ufeff")))
    if rows:
        print_table([header, *([cell or "-" for cell in row] for row in rows)])
    else:
        say("Nothing was booked in this period.")


def _local_csv(args: argparse.Namespace, by: str) -> str:
    from breaker.store import fleets
    from breaker.store.models import Fleet
    from breaker.store.spend.periods import parse_day
    from breaker.store.spend.report import parse_grouping, report

    chosen = Fleet.objects.real() if args.fleet is None else [fleets.get(args.fleet)]
    since = parse_day(args.since, "--since") if args.since else None
    until = parse_day(args.until, "--until") if args.until else None
    return report(chosen, parse_grouping(by), since, until).as_csv()
