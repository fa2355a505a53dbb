"""Check the audit log against its key.

`verify` prints the head, the hash of the newest entry; or it names the first bad entry and exits with 1.
Keep a head somewhere else and pass it later as --head, and a log whose tail was cut fails too.
"""

import argparse

from breaker.cli import CommandError, add_action, database, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    verify = add_action(actions, "verify", _verify, "check every entry and print the head")
    verify.add_argument("--head", metavar="HASH", help="an earlier head, which must still be in the log")


def run(args: argparse.Namespace) -> None:
    with database.opened():
        args.action(args)


def _verify(args: argparse.Namespace) -> None:
    from breaker.store import audit

    if args.head is not None and not args.head.strip():  # such as an unset shell variable
        raise CommandError("--head is empty.")
    result = audit.verify(args.head and args.head.strip().lower())
    if not result.ok:
        raise CommandError(f"The audit log is not intact: {result.problem}.")
    say(f"The audit log is intact. Entries: {result.number:,}.")
    print(result.head)
