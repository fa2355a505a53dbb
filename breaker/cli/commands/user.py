"""Manage the people who use the console and the operator API.

Roles: a viewer reads, oncall also stops, an operator also resumes, an admin also manages.
"""

import argparse
import getpass
import sys

from breaker.cli import CommandError, actor, add_action, database, print_table, safeguards, say
from breaker.cli.welcome import new_password

ROLES = ("viewer", "oncall", "operator", "admin")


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
    from breaker.store.accounts import users

    safeguards.refuse_mismatch()
    typed = _typed_password(args)
    password = typed or new_password()
    user = users.create(args.name, args.role, password, actor(), args.email)
    say(f"Created {user.username}, with the role {user.role}{'.' if typed else ' and this password:'}")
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
    from breaker.store.accounts import users

    changes_more = args.role is not None or args.email is not None or args.remove_totp
    if args.active is None and not changes_more:
        raise CommandError("Say what to change: --role, --email, --active, --no-active or --remove-totp.")
    if args.active or changes_more:  # shutting somebody out is a stop
        safeguards.refuse_mismatch()
    user = users.get(args.name)
    users.change(user, actor(), role=args.role, active=args.active, email=args.email)
    if args.remove_totp:
        had_one = users.remove_second_factor(user, actor())
        say("Removed the second factor." if had_one else "There was no second factor to remove.")
    say(f"{user.username} has the role {user.role}, and is {'active' if user.is_active else 'deactivated'}.")
    safeguards.warn_after_stop()


def _list(args: argparse.Namespace) -> None:
    from breaker.store.models import User

    print_table(
        (user.username, user.role, "active" if user.is_active else "deactivated")
        for user in User.objects.order_by("username")
    )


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
