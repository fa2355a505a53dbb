"""What the command lines of `breaker-run`, `breaker-mcp` and `breaker-hook` share."""

import argparse
import re
import sys
import threading
from collections.abc import Sequence
from typing import NoReturn

MISUSED, NOT_EXECUTABLE, NOT_FOUND = 125, 126, 127  # Exit statuses, as `env` and `timeout` use them.

_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3_600, "d": 86_400}


class Parser(argparse.ArgumentParser):
    """Takes no abbreviations, which a later option could make ambiguous."""

    def __init__(self, program: str, description: str | None, *, misuse_status: int) -> None:
        super().__init__(program, description=description, allow_abbrev=False)
        self._misuse_status = misuse_status

    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        self.exit(self._misuse_status, f"{self.prog}: {message}\n")

    def parse_with_command(
        self, argv: Sequence[str] | None, *, about: str, missing: str
    ) -> argparse.Namespace:
        """For a program that runs another. All that follows the other's name is its own, even an option."""
        self.usage = "%(prog)s [OPTIONS] [--] COMMAND ..."
        self.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND", help=about)
        options = self.parse_args(argv)
        if options.command[:1] == ["--"]:
            del options.command[0]
        if not options.command:
            self.error(missing)
        return options


def status_of_failed_start(error: OSError) -> int:
    return NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE


def seconds(text: str) -> float:
    match = re.fullmatch(r"\s*(\d{1,7}(?:\.\d+)?)\s*([smhd]?)\s*", text.lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 90, 30s, 15m or 2h")
    return min(float(match[1]) * _UNIT_SECONDS[match[2]], threading.TIMEOUT_MAX)
