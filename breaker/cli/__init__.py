"""The `breaker` command.

Each subcommand is a module in `commands`, with `add_arguments(parser)` and `run(args)`. Only the one that
was asked for is imported, and it loads Django itself if it needs it, through `breaker.cli.database`.
"""

import argparse
import getpass
import importlib
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from django.core.exceptions import ImproperlyConfigured

from breaker import __version__
from breaker.engine.errors import BreakerError

if TYPE_CHECKING:
    from breaker.engine.commands import Actor

COMMANDS = {
    "serve": "run the server",
    "kill": "stop every fleet, one fleet or one subject, now",
    "user": "create and change users",
    "token": "create and revoke tokens",
    "upstream": "add and remove the providers behind the proxy",
    "policy": "check, compare, apply or export a policy",
    "spend": "show who spent what",
    "audit": "verify the audit log",
    "replay": "show what a policy would have stopped, in a file or a fleet's history",
    "drill": "prove that the running server stops agents",
    "backup": "write a backup, even while serving",
    "restore": "go back to a backup, with every fleet killed",
    "jobs": "show whether the background jobs are running",
    "worker": "run a Celery worker",
    "beat": "run Celery's scheduler",
    "manage": "run one of Django's own commands",
}


class CommandError(Exception):
    """A failure that the user can put right. It is printed without a traceback, and the exit status is 1."""


def say(message: str) -> None:
    """Print a message. Only results go to stdout."""
    print(message, file=sys.stderr, flush=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}")


def print_table(rows: Iterable[Sequence[object]]) -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def actor() -> "Actor":
    """Who the audit log says ran a command. No user's name has a colon, so it cannot be mistaken for one."""
    from breaker.engine.commands import Actor

    try:
        login = os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        login = str(os.getuid())
    return Actor(f"shell:{login[:64]}", "command line")


def add_action(
    actions: "argparse._SubParsersAction[argparse.ArgumentParser]",
    name: str,
    function: Callable[[argparse.Namespace], None],
    summary: str,
) -> argparse.ArgumentParser:
    """Add a command's second word, such as `create`. Its function becomes `args.action`."""
    description = f"{summary[0].upper()}{summary[1:]}."
    parser = actions.add_parser(name, help=summary, description=description, allow_abbrev=False)
    parser.set_defaults(action=function)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    os.environ["DJANGO_SETTINGS_MODULE"] = "breaker.settings"
    argv = (sys.argv[1:] if argv is None else argv) or ["--help"]
    args = parser_for(argv[0]).parse_args(argv)
    try:
        status: int = args.run(args) or 0
        sys.stdout.flush()
    except (CommandError, BreakerError, ImproperlyConfigured) as error:
        say(str(error))
        return 1
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain once more when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:  # such as a data folder that belongs to someone else
        say(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return status


def parser_for(wanted: str) -> argparse.ArgumentParser:
    """It lists every command, and knows the options of one.

    Options cannot be shortened: a script that did so would break when a later release adds a similar one.
    """
    parser = argparse.ArgumentParser(
        prog="breaker",
        description="Stops runaway AI agents, and keeps them stopped until a person says otherwise.",
        epilog="Data is kept in BREAKER_HOME (default ~/.breaker). Run `breaker COMMAND --help` for more.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"breaker {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
        )
        if name == wanted:
            module = importlib.import_module(f"{__name__}.commands.{name}")
            command.description = module.__doc__
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    return parser
