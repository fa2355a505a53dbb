"""Notices a stretch in which next to nothing is new, once counters and element numbers are set aside.

That is a cycle with a small change in each round, or wandering among states that were seen before.
"""

from msgspec import Struct

from breaker.engine.signals.repeats import hints
from breaker.engine.signals.repeats.findings import Finding, Trace
from breaker.engine.signals.repeats.moves import Move, checksum

STRETCH = 12  # steps
FEWEST_OLD = 10
SLOW_SECONDS = 45  # A step after a longer pause is a watch being kept.
RUN_MEMORY = 128  # hashes, of which a step leaves two
OTHER_MEMORY = 48  # Without a run, unrelated tasks share the memory and rightly look up the same things.

_NEW, _OLD = "+", "-"
_HASH_CHARS = 7
_NEW_ANSWERS = (Finding.PROGRESS, Finding.NEW_FAILURE)


class Novelty(Struct, array_like=True, gc=False):
    """Texts, since they are read, searched and written whole at every step."""

    seen: str = ""  # hashes of answers and of outlines of steps, each after a space
    stretch: str = ""  # for each of the last steps that say anything either way, whether it was new

    def note(self, traces: list[Trace], move: Move) -> bool | None:
        """Remember a step that has been judged, and say whether it was old. None if it says nothing."""
        trace, args, answer = move.trace, move.action.args, move.answer
        if answer is None:
            return None
        asked = (args.outline or args.core or args.intent) if args else ""
        where = checksum(move.scope) ^ trace.turn
        form = f" {(checksum(asked + (answer.outline or answer.digest)) ^ where) >> 8:06x}"
        said = f" {((trace.answer if move.dead_end else checksum(answer.digest)) ^ where) >> 8:06x}"
        known_form, known_answer = form in self.seen, said in self.seen
        kept = (RUN_MEMORY if move.action.run else OTHER_MEMORY) * _HASH_CHARS
        self.seen = (self.seen + ("" if known_form else form) + ("" if known_answer else said))[-kept:]
        if trace.gist and trace.call and not known_form:
            known_form = any(one.gist == trace.gist and one.call == trace.call for one in traces)
        if known_answer or (known_form and trace.finding not in _NEW_ANSWERS):
            old = _is_old_answer(move, known_form)
        else:
            old = _only_digits_changed(traces, move) if known_form else False
        if old is None or (old and (move.idle_seconds > SLOW_SECONDS or _is_waiting(move))):
            return None
        self.stretch = self.stretch[1 - STRETCH :] + (_OLD if old else _NEW)
        return old

    def keep_last(self, steps: int) -> None:
        """Forget what older steps left, since they are outside the rule's window."""
        self.seen = self.seen[-2 * steps * _HASH_CHARS :] if steps else ""
        self.stretch = self.stretch[-steps:] if steps else ""

    def is_stuck(self) -> bool:
        return self.stretch.count(_OLD) >= FEWEST_OLD


def _is_waiting(move: Move) -> bool:
    return hints.is_outage(move.action) if move.action.failed else move.is_poll()


def _is_old_answer(move: Move, known_form: bool) -> bool | None:
    """A batch of numbered items gets the same short answers over and over, so those say nothing."""
    repeated = move.trace.call and move.trace.finding in (
        Finding.REVISIT,
        Finding.REPEAT,
        Finding.SAME_FAILURE,
    )
    if move.dead_end:
        return True if repeated or not known_form else None
    if move.is_receipt() or (move.answer and move.answer.empty):
        return None if known_form else False
    text = move.text
    if repeated or len(text) >= hints.SUBSTANTIAL_CHARS or (not known_form and hints.is_refusal(text)):
        return True
    return None


def _only_digits_changed(traces: list[Trace], move: Move) -> bool | None:
    """The step is like an earlier one but for its digits. Whether that is a counter, or else new data."""
    call, text = move.trace.call, move.text
    long = len(text) >= hints.LONG_CHARS
    if move.dead_end:
        return None  # another item is missing, or fewer tests fail
    if long and hints.clicks(move.action):
        return True  # a page numbers its elements afresh each time
    if not call or all(earlier.call != call for earlier in traces):
        return False  # another item, with its own answer
    if hints.shows_progress(text):
        return None
    last = traces[-1]
    if last.call == call:
        return True if long else None  # one call with a short count is watching progress
    after_receipt = last.finding == Finding.NEW_CALL or last.answer == 0
    return True if len(text) >= hints.SUBSTANTIAL_CHARS or not after_receipt else None
