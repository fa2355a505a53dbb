"""An action on its way past the signals."""

from functools import lru_cache
from hashlib import blake2b
from typing import TYPE_CHECKING

from msgspec.structs import replace

from breaker.engine.actions import Action, Call
from breaker.engine.clock import Instant
from breaker.engine.meters import Mark
from breaker.engine.rows import Draft

if TYPE_CHECKING:
    from breaker.engine.signals import Signal


class Step:
    """`at` is the moment that it counts at, which a late report puts before `now`.

    `subjects` holds the names of the action's subjects by their `per`, and `rows` their rows, ready to edit.
    """

    __slots__ = ("action", "at", "draft", "now", "rows", "subjects")

    def __init__(self, draft: Draft, action: Action, at: Instant, subjects: dict[str, str]) -> None:
        self.draft = draft
        self.action = action
        self.at = at
        self.now = draft.now
        self.subjects = subjects
        self.rows = {per: draft.edit_subject(name) for per, name in subjects.items()}

    def mark(self, signal: "Signal") -> Mark | None:
        """What the signal remembers of this action's item, unless that has lapsed or was restarted."""
        key = mark_key(signal, self.action, self.subjects)
        mark = self.draft.mark(key) if key else None
        if mark is None or mark.keep_until <= self.now:
            return None
        if not signal.learns and mark.at <= self.rows[signal.per].restarted_at:
            return None
        return mark

    def edit_mark(self, signal: "Signal", keep_until: Instant) -> Mark:
        """Remember this action's item. A `keep_until` that has passed forgets it."""
        key = mark_key(signal, self.action, self.subjects)
        if key is None:
            raise ValueError(f"{signal.name} has no item for this action.")
        stored = self.mark(signal)
        mark = replace(stored) if stored else Mark(subject=self.subjects[signal.marks_per])
        mark.at = max(mark.at, self.at)
        mark.keep_until = keep_until
        self.draft.writes.marks[key] = mark
        return mark


def mark_key(signal: "Signal", call: Call, subjects: dict[str, str]) -> str | None:
    item = signal.item(call)
    if item is None or signal.per not in subjects:
        return None
    return _digest(f"{signal.slot}\n{subjects[signal.marks_per]}\n{item}")


@lru_cache(maxsize=2048)  # a key is wanted by the prefetch, the ask and the report
def _digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=16).hexdigest()
