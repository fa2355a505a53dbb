"""Reads text files as people save them."""

import codecs
import sys
from pathlib import Path

from breaker.cli import CommandError


def read_text(name: str, *, max_bytes: int) -> str:
    """The text of a file, or of stdin for "-": UTF-8, or UTF-16 as Windows' shell writes it."""
    try:
        with sys.stdin.buffer if name == "-" else Path(name).expanduser().open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise CommandError(f"{name}: {error.strerror}") from error
    if len(data) > max_bytes:
        raise CommandError(f"{name}: larger than the limit of {max_bytes:,} bytes")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CommandError(f"{name}:{line}: not UTF-8 text. Save the file as UTF-8.") from error
