"""Check the audit log against its key.

`verify` prints the head, the hash of the newest entry; or it names the first bad entry and exits with 1.
Keep a head somewhere else and pass it later as --head, and a log whose tail was cut fails too.

`adopt-key` is for a key that is lost, or a stop that was logged with the wrong one. The log is then kept
under this process's key, and what other keys have signed is accepted unchecked.
"""

import argparse

from breaker.cli import CommandError, actor, add_action, database, say

RANGES_LISTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    verify = add_action(actions, "verify", _verify, "check every entry and print the head")
    verify.add_argument("--head", metavar="HASH", help="an earlier head, which must still be in the log")
    adopt = add_action(actions, "adopt-key", _adopt_key, "go on with this key, and accept what others signed")
    adopt.add_argument("--reason", required=True, help="why, for the audit log")


def run(args: argparse.Namespace) -> None:
    with database.opened():
        args.action(args)


def _verify(args: argparse.Namespace) -> None:
    from breaker.store.audit import verify

    if args.head is not None and not args.head.strip():  # such as an unset shell variable
        raise CommandError("--head is empty.")
    result = verify.verify(args.head and args.head.strip().lower())
    unchecked = f" Under another key, and so unchecked: {result.unchecked:,}." if result.unchecked else ""
    if not result.ok:
        raise CommandError(f"The audit log is not intact: {result.problem}.{unchecked}")
    say(f"The audit log is intact. Entries: {result.number:,}.{unchecked}")
    print(result.head)


def _adopt_key(args: argparse.Namespace) -> None:
    from breaker.store import audit, upstreams
    from breaker.store.accounts import second_factors

    if not (ranges := audit.adopt_key(actor(), args.reason)):
        say("Every entry was signed with this key. Nothing has changed.")
        return
    named = [str(first) if first == last else f"{first} to {last}" for first, last in ranges]
    listed = ", ".join(named[:RANGES_LISTED]) + (" and more" if len(named) > RANGES_LISTED else "")
    say(f"The log is kept under this key. Entries accepted unchecked: {listed}.")
    for upstream in filter(upstreams.problem, upstreams.listed()):
        command = f"breaker upstream add {upstream} --fleet {upstream.fleet} --key-stdin"
        say(f"The upstream {upstream} is out of use until it gets its key and any headers again: {command}")
    for name in second_factors.locked_out():
        say(f"The authenticator of {name} can no longer be read: breaker user change {name} --remove-totp")
