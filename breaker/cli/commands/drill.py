"""Prove the running server on a throwaway copy of a fleet's policy. No real agent or budget is touched.

Each rule that can be provoked must trip and stay open, a probe must admit only its size, and a kill must
reach a waiting agent. The result goes on the audit log. The exit status is 1 if the drill fails.
"""

import argparse

from breaker import environment
from breaker.cli import actor, database, print_table, safeguards, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fleet", required=True)
    parser.add_argument("--url", help="the server's address; default: where it listens on this machine")


def run(args: argparse.Namespace) -> int:
    url = None if args.url is None else environment.parse_address(args.url, "--url")
    with database.opened():
        from breaker.jobs import drills
        from breaker.store import fleets

        safeguards.refuse_mismatch()
        drill = drills.run(fleets.get(args.fleet), actor(), url)
    print_table((check["result"], check["name"], check["detail"]) for check in drill.checks)
    say(drill.summary)
    return 0 if drill.passed else 1
