"""Pieces of error messages, which repeat what someone sent and must stay short and printable."""

from collections.abc import Iterable
from difflib import get_close_matches

LONGEST_ECHO = 60


def echo(text: object) -> str:
    whole = str(text)
    start = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in whole[:LONGEST_ECHO])
    return f"{start}…" if len(whole) > LONGEST_ECHO else start


def quoted(text: object) -> str:
    return f'"{echo(text)}"'


def listed(words: Iterable[str], conjunction: str = "or") -> str:
    *first, last = words
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def guess(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, with a space before it, or nothing."""
    spellings = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word[:LONGEST_ECHO].strip().lower(), spellings, n=1)
    return f' Did you mean "{spellings[close[0]]}"?' if close else ""


def advice(word: str, choices: Iterable[str]) -> str:
    """The nearest choice, or else all of them."""
    choices = list(choices)
    return guess(word, choices) or f" Use {listed(choices)}."
