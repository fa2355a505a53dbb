"""Manage tokens. A new token is printed alone, and only once.

breaker token create --fleet shop [--agent billing]     for agents; the fleet is created if it is new
breaker token create --user ana --scopes read,stop      for a person's scripts; --fleet limits it to one fleet
"""

import argparse

from breaker.cli import CommandError, actor, add_action, database, print_table, safeguards, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    create = add_action(actions, "create", _create, "make a token and print it")
    create.add_argument("--fleet", help="make an agent token for this fleet; with --user, limit theirs to it")
    create.add_argument("--user", metavar="NAME", help="make a personal token for this user")
    create.add_argument("--agent", help="with --fleet: the only agent that the token may speak for")
    create.add_argument("--labels", help="with --fleet: labels for all that it does, as in team=red,env=ci")
    create.add_argument("--scopes", help="with --user: any of read,stop,resume,admin (default read)")
    create.add_argument("--name", default="", help="a note on what the token is for")
    add_action(actions, "list", _list, "show the tokens that are in force")
    revoke = add_action(actions, "revoke", _revoke, "end a token at once")
    revoke.add_argument("id", metavar="ID", type=int, help="as shown by `token list`")


def run(args: argparse.Namespace) -> None:
    with database.opened():
        args.action(args)


def _create(args: argparse.Namespace) -> None:
    if args.fleet is None and args.user is None:
        raise CommandError("Say whose token it is: --fleet for agents, or --user for a person.")
    safeguards.refuse_mismatch()
    print(_for_agents(args) if args.user is None else _for_user(args))


def _for_agents(args: argparse.Namespace) -> str:
    from django.db import transaction

    from breaker.engine.parsing.label_text import parse_label_text
    from breaker.store import fleets
    from breaker.store.accounts import tokens

    if args.scopes is not None:
        raise CommandError("--scopes goes with --user. An agent token works on the agent API alone.")
    if args.agent is not None and not args.agent.strip():  # such as an unset shell variable
        raise CommandError("--agent is empty. Leave it out for a token that any agent may use.")
    labels = parse_label_text(args.labels or "")
    if args.labels is not None and not labels:
        raise CommandError("--labels is empty. Leave it out for a token without labels.")
    with transaction.atomic():
        saved = fleets.save(args.fleet, None, actor())
        _, secret = tokens.create_for_agents(saved.fleet, actor(), args.agent or "", args.name, labels)
    if saved.created:
        say(f"Created the fleet {saved.fleet.name}, with the starter policy.")
    return secret


def _for_user(args: argparse.Namespace) -> str:
    from breaker.store import fleets
    from breaker.store.accounts import tokens, users

    for flag in ("agent", "labels"):
        if getattr(args, flag) is not None:
            raise CommandError(f"--{flag} is for an agent token, so it cannot go with --user.")
    scopes = (args.scopes or "read").replace(",", " ").split()
    fleet = None if args.fleet is None else fleets.get(args.fleet)
    return tokens.create_for_user(users.get(args.user), scopes, actor(), args.name, fleet)[1]


def _list(args: argparse.Namespace) -> None:
    from breaker.store.models import Token

    tokens = Token.objects.filter(revoked_at=None).exclude(fleet__throwaway=True)
    print_table(
        (
            token.id,
            f"{token.hint}...",
            f"user {token.user}" if token.user else f"fleet {token.fleet}",
            ",".join(token.scopes) + (f" in {token.only_fleet}" if token.only_fleet else "")
            or token.agent
            or "any agent",
            token.name,
        )
        for token in tokens.select_related("fleet", "only_fleet", "user").order_by("id")
    )


def _revoke(args: argparse.Namespace) -> None:
    from breaker.store.accounts import tokens
    from breaker.store.models import Token

    if not (token := Token.objects.filter(id=args.id).first()):
        raise CommandError(f"There is no token {args.id}. See `breaker token list`.")
    tokens.revoke(token, actor())
    say(f"Token {token.id} is revoked.")
    safeguards.warn_after_stop()
