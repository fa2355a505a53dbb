"""The `breaker` command.

Each subcommand is the module of its name, with `add_arguments(parser)` and `run(args)`. Only the one that
was asked for is imported, and it loads Django itself if it needs it, through `breaker.cli.database`.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from django.core.exceptions import ImproperlyConfigured

from breaker import __version__

COMMANDS = {
    "manage": "run one of Django's own commands",
}


class CommandError(Exception):
    """A failure that the user can put right. It is printed without a traceback, and the exit status is 1."""


def say(message: str) -> None:
    """Print a message. Only results go to stdout."""
    print(message, file=sys.stderr, flush=True)


def main(argv: Sequence[str] | None = None) -> int:
    os.environ["DJANGO_SETTINGS_MODULE"] = "breaker.settings"
    args = _parse(sys.argv[1:] if argv is None else argv)
    try:
        status: int = args.run(args) or 0
        sys.stdout.flush()
    except (CommandError, ImproperlyConfigured) as error:
        say(str(error))
        return 1
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain once more when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return status


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="breaker",
        description="Stops runaway AI agents, and keeps them stopped until a person says otherwise.",
        epilog="Data is kept in BREAKER_HOME (default ~/.breaker). Run `breaker COMMAND --help` for more.",
    )
    parser.add_argument("--version", action="version", version=f"breaker {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        if argv and argv[0] == name:
            module = importlib.import_module(f"{__name__}.{name}")
            command.description = module.__doc__
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    return parser.parse_args(argv or ["--help"])
