"""Manage upstreams: the model providers and MCP servers that a fleet's agents reach at /proxy/NAME.

breaker upstream add claude --fleet ci --api anthropic --url https://api.anthropic.com --key-stdin
breaker upstream add claude --fleet ci --key-stdin      a new key; what is left out stays as it is
"""

import argparse
import getpass
import sys
from typing import Any

from breaker.cli import CommandError, actor, add_action, database, print_table, safeguards, say

APIS = ("openai", "anthropic", "gemini", "mcp")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    add = add_action(actions, "add", _add, "add an upstream or change one, and print its base URL")
    listing = add_action(actions, "list", _list, "show the upstreams, without their keys")
    remove = add_action(actions, "remove", _remove, "delete an upstream and its key")

    for action in (add, remove):
        action.add_argument("name", metavar="NAME")
        action.add_argument(
            "--fleet", default="default", help="the fleet whose agents use it (default: default)"
        )
    listing.add_argument("--fleet", help="only this fleet's")
    add.add_argument("--api", type=str.lower, choices=APIS, help="openai suits any compatible server")
    add.add_argument("--url", help="what the client's base URL would have been")
    key = add.add_mutually_exclusive_group()
    key.add_argument("--key-stdin", action="store_true", help="read the provider's key from stdin")
    key.add_argument("--no-key", action="store_true", help="store no key, and pass the client's own on")
    add.add_argument(
        "--header",
        action="append",
        dest="headers",
        metavar='"NAME: VALUE"',
        help='send this too; may be repeated, and "" removes them all',
    )
    add.add_argument(
        "--tools", type=str.lower, choices=("ask", "ignore"), help="ignore, if something else asks for them"
    )
    add.add_argument(
        "--pass",
        action="append",
        dest="passes",
        metavar="PATTERN",
        help='let further paths through, such as "/files*"; may be repeated',
    )


def run(args: argparse.Namespace) -> None:
    with database.opened():
        args.action(args)


def _add(args: argparse.Namespace) -> None:
    from django.db import transaction

    from breaker.store import fleets, links, upstreams
    from breaker.store.upstreams import cleaning

    safeguards.refuse_mismatch()
    settings = _settings(args)
    headers = None if args.headers is None else cleaning.header_lines(args.headers)
    key = _read_key() if args.key_stdin else "" if args.no_key else None
    with transaction.atomic():
        saved = fleets.save(args.fleet, None, actor())
        upstream, created = upstreams.save(
            saved.fleet, args.name, actor(), key=key, headers=headers, **settings
        )
    if saved.created:
        say(f"Created the fleet {saved.fleet.name}, with the starter policy.")
    place = "as their API key" if upstream.has_key else "in Breaker-Token, beside their own key"
    say(f"{'Added' if created else 'Saved'} {upstream}. Agents send a token of {saved.fleet} {place}, to:")
    print(links.proxy(upstream.name))


def _settings(args: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, over the stored upstream's settings."""
    from breaker.store.models import Upstream
    from breaker.store.upstreams import cleaning

    names = ("api", "url", "tools", "passes")
    stored = Upstream.objects.filter(fleet__name=args.fleet.strip().lower(), name=cleaning.name(args.name))
    given = {name: value for name in names if (value := getattr(args, name)) is not None}
    settings = {**(stored.values(*names).first() or {}), **given}
    if missing := [f"--{name}" for name in ("api", "url") if name not in settings]:
        raise CommandError(f"A new upstream needs {' and '.join(missing)}.")
    return settings


def _read_key() -> str:
    try:
        key = (
            getpass.getpass("The provider's key: ")
            if sys.stdin.isatty()
            else sys.stdin.buffer.read().decode()
        )
    except (EOFError, UnicodeDecodeError):
        raise CommandError("The key could not be read as text.") from None
    if not key.strip():  # such as an unset shell variable
        raise CommandError("The key is empty. For an upstream without one, use --no-key.")
    return key


def _list(args: argparse.Namespace) -> None:
    from breaker.store import fleets, upstreams

    rows = upstreams.listed()
    if args.fleet is not None:
        rows = rows.filter(fleet=fleets.get(args.fleet))
    print_table(
        (
            upstream.fleet,
            upstream.name,
            upstream.api,
            upstream.url,
            "unreadable key" if upstreams.problem(upstream) else "key" if upstream.has_key else "no key",
            "called" if upstream.first_call_at else "not called yet",
        )
        for upstream in rows
    )


def _remove(args: argparse.Namespace) -> None:
    from breaker.store import fleets, upstreams

    upstream = upstreams.get(fleets.get(args.fleet).id, args.name)
    upstreams.delete(upstream, actor())
    say(f"Removed {upstream} from {upstream.fleet}.")
    safeguards.warn_after_stop()
