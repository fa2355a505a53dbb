"""Show who spent what, the costliest first. With no dates, it covers this month.

Dates are in each fleet's time zone, and --until is excluded.
"""

import argparse
import sys
from typing import TYPE_CHECKING

from breaker.cli import database, print_table, remote, say

if TYPE_CHECKING:
    from breaker.store.spend.report import Report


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
    query = {"fleet": args.fleet, "by": by, "since": args.since, "until": args.until}
    server = remote.server_for(args)
    if args.format == "csv" and server:
        sys.stdout.buffer.write(server.request("GET", "spend", format="csv", **query).content)
    elif args.format == "csv":
        sys.stdout.buffer.write(_local_report(args, by).as_csv().encode())
    elif rows := (server.all_pages("spend", **query) if server else _local_report(args, by).as_json()):
        print_table(
            [list(rows[0]), *(["-" if cell is None else cell for cell in row.values()] for row in rows)]
        )
    else:
        say("Nothing was booked in this period.")


def _local_report(args: argparse.Namespace, by: str) -> "Report":
    with database.opened():
        from breaker.store import fleets
        from breaker.store.models import Fleet
        from breaker.store.spend.periods import parse_day
        from breaker.store.spend.report import parse_grouping, report

        chosen = Fleet.objects.real() if args.fleet is None else [fleets.get(args.fleet)]
        since = parse_day(args.since, "--since") if args.since else None
        until = parse_day(args.until, "--until") if args.until else None
        return report(chosen, parse_grouping(by), since, until)
