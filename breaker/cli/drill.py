"""Prove the running server on a throwaway copy of a fleet's policy. No real agent or budget is touched.

Each rule that can be provoked must trip and stay open, a probe must admit only its size, and a kill must
reach a waiting agent. The result goes on the audit log. The exit status is 1 if the drill fails.
"""

import argparse
from urllib.parse import urlsplit

from breaker.cli import CommandError, actor, database, print_table, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fleet", required=True)
    parser.add_argument("--url", help="the server's address; default: where it listens on this machine")


def run(args: argparse.Namespace) -> int:
    if args.url is not None and not _is_address(args.url):
        raise CommandError("--url must be an address such as https://breaker.example.com.")
    with database.opened():
        from breaker.jobs import drills
        from breaker.store import fleets

        drill = drills.run(fleets.get(args.fleet), actor(), args.url)
    print_table((check["result"], check["name"], check["detail"]) for check in drill.checks)
    say(drill.summary)
    return 0 if drill.passed else 1


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
