"""Run one of Django's own commands, such as `shell`, `dbshell` or `showmigrations`."""

import argparse

from breaker.cli import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the command and its options")


def run(args: argparse.Namespace) -> None:
    from django.conf import settings
    from django.core.management import execute_from_command_line

    if args.arguments[:1] == ["runserver"]:
        raise CommandError("`runserver` would leave out the agent API and the jobs. Use `serve`.")
    settings.INSTALLED_APPS  # noqa: B018 (Django would hide a bad setting behind "Unknown command")
    execute_from_command_line(["breaker manage", *args.arguments])
