"""Check, compare, apply or export a fleet's policy. A mistake is reported as FILE:LINE and changes nothing.

With --url, and a personal token in BREAKER_TOKEN, it works against a server. So it does when BREAKER_URL and
such a token are set, and there is no local database.
"""

import argparse
import sys
from difflib import unified_diff

from breaker.cli import CommandError, add_action, files, policies, remote, say, warn
from breaker.engine.parsing import decode_policy, parse_policy, starter_text
from breaker.engine.policy.upgrading import with_new_starter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    check = add_action(actions, "check", _check, "report a file's mistakes; needs no database")
    diff = add_action(actions, "diff", _diff, "show what applying a file would change")
    apply = add_action(actions, "apply", _apply, "put a file in force, creating the fleet if it is new")
    export = add_action(actions, "export", _export, "print the policy that is in force")
    add_action(actions, "starter", _starter, "print the policy that a new fleet gets")

    for action in (check, diff, apply):
        action.add_argument("file", metavar="FILE", help="a YAML file, or - for stdin")
    for action in (diff, apply, export):
        action.add_argument("--fleet", required=True)
        remote.add_arguments(action)
    diff.add_argument("--exit-code", action="store_true", help="fail if there is a difference")
    apply.add_argument("--reason", default="", help="why, for the audit log")
    export.add_argument("--version", type=int, help="an earlier version to print")
    export.add_argument(
        "--new-starter", action="store_true", help="with today's starter rules in place of an older starter's"
    )


def run(args: argparse.Namespace) -> None:
    args.action(args)


def _check(args: argparse.Namespace) -> None:
    rules = parse_policy(files.read_policy(args.file), args.file).rules
    say(f"{args.file}: no mistakes in {len(rules)} rule{'' if len(rules) == 1 else 's'}.")


def _diff(args: argparse.Namespace) -> None:
    text = _read(args.file)
    with policies.opened(args) as store:
        current, warnings = store.compare(args.fleet, text)
    if current is None:
        say(f"The fleet {args.fleet} would be created.")
    old, label = (
        (current.text, f"{current.fleet}, version {current.number}") if current else ("", "/dev/null")
    )
    for line in unified_diff(old.split("\n") if old else [], text.split("\n"), label, args.file, lineterm=""):
        sys.stdout.buffer.write(f"{line}\n".encode(errors="replace"))
    warn(warnings)
    if current and old == text:
        say(f"The fleet {current.fleet} already has this as policy version {current.number}.")
    elif args.exit_code:
        raise CommandError(f"{args.file} is not the policy that is in force.")


def _apply(args: argparse.Namespace) -> None:
    text = _read(args.file)
    with policies.opened(args) as store:
        saved = store.apply(args.fleet, text, args.reason)
    outcome = "is new, and has" if saved.created else "now has" if saved.changed else "already has this as"
    say(f"The fleet {saved.fleet} {outcome} policy version {saved.number} ({store.place}).")
    warn(saved.warnings)


def _export(args: argparse.Namespace) -> None:
    with policies.opened(args) as store:
        text = store.read(args.fleet, args.version).text
    if args.new_starter:
        text = with_new_starter(text) or ""
        if not text:
            raise CommandError(f"The policy of {args.fleet} is not based on an older starter.")
    sys.stdout.buffer.write(text.encode())


def _read(name: str) -> str:
    data = files.read_policy(name)
    parse_policy(data, name)
    return decode_policy(data)


def _starter(args: argparse.Namespace) -> None:
    sys.stdout.buffer.write(starter_text().encode())
