"""A progress bar on stderr, drawn only for a terminal."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

WIDTH = 30
REDRAW_SECONDS = 0.1


def tracked(items: Iterable[Item], label: str, share: Callable[[int], float] | None = None) -> Iterator[Item]:
    """`share` says how far along a count of items is. Without it only the count is shown."""
    if not sys.stderr.isatty():
        yield from items
        return
    drawn_at = 0.0
    try:
        for count, item in enumerate(items, 1):
            if time.monotonic() - drawn_at > REDRAW_SECONDS:
                drawn_at = time.monotonic()
                _draw(f"{label} {_bar(min(share(count), 1)) if share else ''}{count:,}")
            yield item
    finally:
        _draw("")


def _bar(share: float) -> str:
    return f"[{'#' * round(share * WIDTH):-<{WIDTH}}] {share:4.0%}  "


def _draw(text: str) -> None:
    print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)
