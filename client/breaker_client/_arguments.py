"""What the command lines of `breaker-run` and `breaker-hook` share."""

import argparse
import re
import sys
import threading
from typing import NoReturn

_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3_600, "d": 86_400}


class Parser(argparse.ArgumentParser):
    """Takes no abbreviations, which a later option could make ambiguous."""

    def __init__(self, program: str, description: str | None, *, misuse_status: int) -> None:
        super().__init__(program, description=description, allow_abbrev=False)
        self._misuse_status = misuse_status

    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        self.exit(self._misuse_status, f"{self.prog}: {message}\n")


def seconds(text: str) -> float:
    match = re.fullmatch(r"\s*(\d{1,7}(?:\.\d+)?)\s*([smhd]?)\s*", text.lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration such as 90, 30s, 15m or 2h")
    return min(float(match[1]) * _UNIT_SECONDS[match[2]], threading.TIMEOUT_MAX)
