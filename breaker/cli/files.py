"""Files that are named on the command line, where - is stdin."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from breaker.cli import CommandError
from breaker.engine.parsing import MAX_POLICY_BYTES


@contextmanager
def opened(name: str) -> Iterator[io.BufferedReader]:
    if not name:  # such as an unset shell variable
        raise CommandError("The name of a file is empty.")
    try:
        with sys.stdin.buffer if name == "-" else Path(name).expanduser().open("rb") as file:
            yield cast(io.BufferedReader, file)
    except OSError as error:
        raise CommandError(f"{name}: {error.strerror}") from error


def read_policy(name: str) -> bytes:
    """Never much more than the parser accepts, so that it can refuse a huge file quickly."""
    with opened(name) as file:
        return file.read(MAX_POLICY_BYTES + 1)
