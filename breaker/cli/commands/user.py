"""Manage the people who use the console and the operator API.

Roles: a viewer reads, oncall also stops, an operator also resumes, an admin also manages.
A role holds in the whole installation, or with --fleet in that fleet alone. The role none takes it away.
"""

import argparse
import getpass
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING

from breaker.cli import CommandError, actor, add_action, database, print_table, safeguards, say, warn
from breaker.cli.welcome import new_password

if TYPE_CHECKING:
    from breaker.store.models import User

ROLES = ("viewer", "oncall", "operator", "admin", "none")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    create = add_action(actions, "create", _create, "add a user")
    password = add_action(actions, "password", _set_password, "set a new password, which ends all sessions")
    change = add_action(actions, "change", _change, "change a user's role, or deactivate them")
    add_action(actions, "list", _list, "show all users")

    for action in (create, password, change):
        action.add_argument("name", metavar="NAME")
    for action in (create, change):
        action.add_argument("--role", type=str.lower, choices=ROLES, required=action is create)
        action.add_argument("--fleet", help="give the role in this fleet alone")
    for action in (create, password):
        action.add_argument(
            "--password-stdin",
            action="store_true",
            help="read the password from stdin; otherwise it is asked for or, with no terminal, generated",
        )
    create.add_argument("--email", default="")
    change.add_argument("--email")
    change.add_argument("--remove-totp", action="store_true", help="for someone who lost their authenticator")
    change.add_argument("--active", action=argparse.BooleanOptionalAction, help="whether they may log in")


def run(args: argparse.Namespace) -> None:
    with database.opened():
        args.action(args)


def _create(args: argparse.Namespace) -> None:
    from django.db import transaction

    from breaker.store import fleets
    from breaker.store.accounts import members, users

    safeguards.refuse_mismatch()
    fleet = None if args.fleet is None else fleets.get(args.fleet)
    typed = _typed_password(args)
    password = typed or new_password()
    with transaction.atomic() if fleet else nullcontext():
        user = users.create(args.name, "none" if fleet else args.role, password, actor(), args.email)
        if fleet:
            members.set_role(fleet, user, args.role, actor())
    say(f"Created {user.username}, with the role {_roles(user)}{'.' if typed else ' and this password:'}")
    if not typed:
        print(password)


def _set_password(args: argparse.Namespace) -> None:
    from breaker.store.accounts import users

    safeguards.refuse_mismatch()
    user = users.get(args.name)
    typed = _typed_password(args)
    password = typed or new_password()
    users.change(user, actor(), password=password)
    say(f"Changed the password of {user.username}{'.' if typed else ' to:'}")
    if not typed:
        print(password)


def _change(args: argparse.Namespace) -> None:
    from breaker.store import fleets
    from breaker.store.accounts import members, tokens, users

    if args.fleet is not None and args.role is None:
        raise CommandError("--fleet goes with --role.")
    changes_more = args.role is not None or args.email is not None or args.remove_totp
    if args.active is None and not changes_more:
        raise CommandError("Say what to change: --role, --email, --active, --no-active or --remove-totp.")
    if args.active or changes_more:  # shutting somebody out is a stop
        safeguards.refuse_mismatch()
    user = users.get(args.name)
    fleet = None if args.fleet is None else fleets.get(args.fleet)
    users.change(user, actor(), role=None if fleet else args.role, active=args.active, email=args.email)
    if fleet and args.role == "none":
        members.remove(fleet, user, actor())
    elif fleet:
        members.set_role(fleet, user, args.role, actor())
    if args.remove_totp:
        had_one = users.remove_second_factor(user, actor())
        say("Removed the second factor." if had_one else "There was no second factor to remove.")
    state = "active" if user.is_active else "deactivated"
    say(f"{user.username} has the role {_roles(user)}, and is {state}.")
    if args.active is False or args.role == "none":
        warn(tokens.warnings_on_leaving(user, fleet if user.is_active else None))
    safeguards.warn_after_stop()


def _list(args: argparse.Namespace) -> None:
    from breaker.store.models import User

    print_table(
        (
            user.username,
            user.role,
            "active" if user.is_active else "deactivated",
            ", ".join(_fleet_roles(user)),
        )
        for user in User.objects.order_by("username").prefetch_related("memberships__fleet")
    )


def _roles(user: "User") -> str:
    in_fleets = _fleet_roles(user)
    return ", ".join(in_fleets if in_fleets and user.role == "none" else [user.role, *in_fleets])


def _fleet_roles(user: "User") -> list[str]:
    return sorted(f"{member.role} in {member.fleet}" for member in user.memberships.all())


def _typed_password(args: argparse.Namespace) -> str | None:
    try:
        if args.password_stdin:
            password = sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n")
        elif not sys.stdin.isatty():
            return None
        elif (password := getpass.getpass("Password: ")) != getpass.getpass("Again: "):
            raise CommandError("The two passwords differ.")
    except (EOFError, UnicodeDecodeError):
        raise CommandError("The password could not be read as UTF-8 text.") from None
    if not password:
        raise CommandError("The password is empty.")
    return password
