"""Check, apply or export a fleet's policy. A mistake is reported as FILE:LINE and changes nothing."""

import argparse
import sys

from breaker.cli import CommandError, actor, add_action, database, files, safeguards, say
from breaker.engine.parsing import decode_policy, parse_policy, starter_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    check = add_action(actions, "check", _check, "report a file's mistakes; needs no database")
    apply = add_action(actions, "apply", _apply, "put a file in force, creating the fleet if it is new")
    export = add_action(actions, "export", _export, "print the policy that is in force")
    add_action(actions, "starter", _starter, "print the policy that a new fleet gets")

    for action in (check, apply):
        action.add_argument("file", metavar="FILE", help="a YAML file, or - for stdin")
    for action in (apply, export):
        action.add_argument("--fleet", required=True)
    apply.add_argument("--reason", default="", help="why, for the audit log")
    export.add_argument("--version", type=int, help="an earlier version to print")


def run(args: argparse.Namespace) -> None:
    args.action(args)


def _check(args: argparse.Namespace) -> None:
    rules = parse_policy(files.read_policy(args.file), args.file).rules
    say(f"{args.file}: no mistakes in {len(rules)} rule{'' if len(rules) == 1 else 's'}.")


def _apply(args: argparse.Namespace) -> None:
    data = files.read_policy(args.file)
    parse_policy(data, args.file)
    with database.opened():
        from breaker.store import fleets

        safeguards.refuse_mismatch()
        saved = fleets.save(args.fleet, decode_policy(data), actor(), args.reason, source=args.file)
    outcome = "is new, and has" if saved.created else "now has" if saved.changed else "already has this as"
    say(f"The fleet {saved.fleet.name} {outcome} policy version {saved.version.number}.")


def _export(args: argparse.Namespace) -> None:
    with database.opened():
        from breaker.store import fleets

        fleet = fleets.get(args.fleet)
        number = fleet.policy_version if args.version is None else args.version
        if not (version := fleet.policies.filter(number=number).first()):
            raise CommandError(f"The fleet {fleet.name} has the versions 1 to {fleet.policy_version}.")
    sys.stdout.buffer.write(version.text.encode())


def _starter(args: argparse.Namespace) -> None:
    sys.stdout.buffer.write(starter_text().encode())
