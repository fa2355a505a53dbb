"""Scores how stale a subject's recent steps are. docs/loops.md explains the method and its figures."""

import re
from collections import Counter
from enum import IntEnum
from functools import lru_cache
from zlib import crc32

import msgspec

from breaker.engine.state.actions import FAILURES
from breaker.engine.state.content import Content, likeness

MEMORY_STEPS = 24  # also the longest cycle that is seen
SKETCHED_STEPS = 3
ALIKE = 0.6
SUBSTANTIAL_CHARS = 60
DOUBT_CEILING = 2.5  # Steps that healthy work also takes raise the score this far and no further.
CREDIT_FLOOR = -1.0  # A productive run earns a little slack.
HURRIED_SECONDS = 15  # A repeat after a longer pause weighs less.
HURRIED_POLL_SECONDS = 2.5

_PAUSES = re.compile(r"(?:^|[\W_])(?:sleep|wait)$")
_SEARCHES = re.compile(r"search|find|lookup|query|retriev")
_SENDS = re.compile(r"(?:^|[\W_])(?:send|notify|reply|publish|post_?message)(?!er|_?status)")
_POLLS = re.compile(r"status|poll")
_PENDING = re.compile(r"\b(?:running|pending|queued|waiting|processing|building|in.progress|not ready)\b")
_NO_HITS = re.compile(r"\b(?:no (?:more )?|0 )(?:results?|match(?:es)?|hits)\b|\bnothing found\b")
_DONE = re.compile(r"\b(?:ok|success\w*|done|sent|updated|created|deleted|saved|edited|accepted)\b")


class Finding(IntEnum):
    """What a step brought. The numbers are stored."""

    PROGRESS = 0
    NEW_CALL = 1  # only acknowledged, or with a blank answer or none
    KNOWN_ANSWER = 2
    ALIKE_ANSWER = 3  # a known answer to nearly the same call
    NEW_FAILURE = 4
    REVISIT = 5  # the same call and answer, but something new came in between
    ALIKE_ERROR = 6
    SAME_ERROR = 7
    REWORDED = 8
    SAME_FAILURE = 9
    POLL = 10
    REPEAT = 11


# Plain numbers, since looking up an enum's member is slow in a loop.
_LAST_NEW_CALL = Finding.ALIKE_ANSWER.value
_FIRST_STALE = Finding.ALIKE_ERROR.value

WEIGHTS: dict[int, float] = {
    Finding.PROGRESS: -0.25,
    Finding.NEW_CALL: 0.0,
    Finding.KNOWN_ANSWER: 0.5,
    Finding.ALIKE_ANSWER: 1.0,
    Finding.NEW_FAILURE: 0.5,
    Finding.REVISIT: 1.0,
    Finding.ALIKE_ERROR: 0.5,
    Finding.SAME_ERROR: 0.625,
    Finding.REWORDED: 0.75,
    Finding.SAME_FAILURE: 0.75,
    Finding.POLL: 0.625,
    Finding.REPEAT: 1.25,
}
# Of a repeat that is not the first: a retry can cure a failure, but adds nothing to a success.
HABIT_WEIGHT = 2.75
_TIMED = (Finding.POLL, Finding.REPEAT)
_FAILED_STEPS = (Finding.NEW_FAILURE, Finding.ALIKE_ERROR, Finding.SAME_ERROR, Finding.SAME_FAILURE)
_PHRASES = {
    Finding.ALIKE_ERROR: "failed in nearly the same way with different arguments",
    Finding.SAME_ERROR: "came to the same dead end with different arguments",
    Finding.REWORDED: "was reworded and gave the same result",
    Finding.SAME_FAILURE: "failed in the same way on the same call",
    Finding.POLL: "was polled with no change and hardly a pause",
    Finding.REPEAT: "gave the same result to the same call",
}


class Role(msgspec.Struct, frozen=True):
    """What an action's name says that it does."""

    pauses: bool
    searches: bool
    sends: bool
    polls: bool


@lru_cache(maxsize=1024)
def _role_of(name: str) -> Role:
    return Role(*(bool(pattern.search(name)) for pattern in (_PAUSES, _SEARCHES, _SENDS, _POLLS)))


class Move(msgspec.Struct, frozen=True, gc=False):
    """A reported action, as far as this score cares."""

    at_seconds: float
    name: str
    scope: str  # who called, and on which target: the same arguments elsewhere are another call
    outcome: str
    args: Content | None
    answer: Content | None  # the error of a failure, otherwise the result

    @property
    def failed(self) -> bool:
        return self.outcome in FAILURES


class Trace(msgspec.Struct, array_like=True, gc=False):
    """What is remembered of a step. `call` and `answer` are hashes, and 0 when unknown."""

    at_seconds: float
    name: str
    call: int
    answer: int
    finding: int = Finding.PROGRESS
    weight: float = 0.0
    sketch: str = ""  # of a failure's error, otherwise of the arguments; kept for the last few steps


def remember(traces: list[Trace], move: Move, idle_seconds: float) -> None:
    """Judges a step against the earlier ones, and appends it to them."""
    if move.outcome == "cancelled" or _role_of(move.name).pauses:
        return
    fruitless = _is_fruitless(move)
    trace = _trace(move, fruitless)
    if not (trace.call or trace.answer):
        return
    trace.finding = _judge(traces, trace, move, fruitless)
    trace.weight = _weigh(traces, trace, idle_seconds)
    traces.append(trace)
    del traces[:-MEMORY_STEPS]
    if len(traces) > SKETCHED_STEPS:
        traces[-SKETCHED_STEPS - 1].sketch = ""


def score(traces: list[Trace]) -> float:
    """Stale steps add their weight, doubtful ones only up to a ceiling, and progress takes away."""
    total = 0.0
    for trace in traces:
        if trace.finding >= _FIRST_STALE:
            total += trace.weight
        elif total <= DOUBT_CEILING:
            total += trace.weight
            if total < CREDIT_FLOOR:
                total = CREDIT_FLOOR
            elif total > DOUBT_CEILING:
                total = DOUBT_CEILING
        elif trace.finding <= _LAST_NEW_CALL:
            total = max(DOUBT_CEILING + min(trace.weight, 0), total - 1)
    return round(total, 3) if total > 0 else 0.0


def explain(traces: list[Trace]) -> str:
    """Says which steps repeated, and how often."""
    counts = Counter((t.name, Finding(t.finding)) for t in traces if t.finding >= _FIRST_STALE)
    clauses = [
        f"{name} {_PHRASES[finding]} {'once' if count == 1 else f'{count} times'}"
        for (name, finding), count in counts.most_common(3)
    ]
    return f"in the last {len(traces)} steps, {'; '.join(clauses) or 'little was new'}"


def _trace(move: Move, fruitless: bool) -> Trace:
    call = _hash(move.name, move.scope, move.args.intent) if move.args else 0
    if fruitless:
        answer = _hash(move.name, "nothing")  # however it is put: such answers often quote the query
    elif not move.failed and move.args and not move.args.empty and _role_of(move.name).sends:
        answer = _hash(move.name, "sent")  # a receipt is no news
    else:
        whose = "failure" if move.failed else move.scope  # what one agent has read is still news to another
        answer = _hash(move.name, whose, move.answer.shape) if move.answer else 0
    worded = move.answer if move.failed else move.args
    return Trace(
        round(move.at_seconds, 1), move.name[:40], call, answer, sketch=worded.sketch if worded else ""
    )


def _judge(traces: list[Trace], trace: Trace, move: Move, fruitless: bool) -> Finding:
    same_answer = same_step = None  # the index of the latest of each
    for index, earlier in enumerate(traces):
        if earlier.answer == trace.answer:
            same_answer = index if trace.answer else None
            same_step = index if earlier.call == trace.call else same_step
    if move.failed or fruitless:
        return _judge_failure(traces, trace, same_step if trace.call else None, same_answer)
    if not trace.answer:
        return Finding.NEW_CALL if same_step is None else Finding.REVISIT
    if same_answer is None:
        return Finding.PROGRESS
    return _judge_known_answer(traces, trace, move, same_step, same_answer)


def _judge_failure(
    traces: list[Trace], trace: Trace, same_step: int | None, same_answer: int | None
) -> Finding:
    if same_step is not None:
        return Finding.REVISIT if _moved_on(traces, same_step) else Finding.SAME_FAILURE
    if same_answer is not None and not _moved_on(traces, same_answer):
        return Finding.SAME_ERROR
    # The same call with a changing error is left alone: that is how a test suite gets better.
    last = traces[-1] if traces else None
    if last and last.finding in _FAILED_STEPS and last.call != trace.call and _alike(last, trace):
        return Finding.ALIKE_ERROR
    return Finding.NEW_FAILURE


def _judge_known_answer(
    traces: list[Trace], trace: Trace, move: Move, same_step: int | None, same_answer: int
) -> Finding:
    text = move.answer.preview.lower() if move.answer else ""
    sent = _role_of(move.name).sends
    pending = not sent and (_role_of(move.name).polls or _PENDING.search(text[: 2 * SUBSTANTIAL_CHARS]))
    receipt = sent or _DONE.search(text)
    substantial = len(text) >= SUBSTANTIAL_CHARS and not receipt
    # Without arguments, only the answer can tell a repeat from a batch of different calls.
    if same_step is not None and (trace.call or substantial or (pending and not receipt)):
        if _moved_on(traces, same_step):
            return Finding.REVISIT
        return Finding.POLL if pending else Finding.REPEAT
    if receipt:
        return Finding.NEW_CALL
    if not any(_alike(earlier, trace) for earlier in traces[-SKETCHED_STEPS:]):
        return Finding.NEW_CALL if not move.answer or move.answer.empty else Finding.KNOWN_ANSWER
    verbatim = move.answer is not None and move.answer.shape == move.answer.digest
    if substantial and verbatim and not pending and not _moved_on(traces, same_answer):
        return Finding.REWORDED
    return Finding.ALIKE_ANSWER


def _weigh(traces: list[Trace], trace: Trace, idle_seconds: float) -> float:
    weight = WEIGHTS[trace.finding]
    if trace.finding not in _TIMED:
        return weight
    previous = next(t for t in reversed(traces) if (t.call, t.answer) == (trace.call, trace.answer))
    if trace.finding == Finding.POLL:
        pause_seconds = max(trace.at_seconds - previous.at_seconds, HURRIED_POLL_SECONDS)
        return round(weight * HURRIED_POLL_SECONDS / pause_seconds, 3)
    if previous.finding == Finding.REPEAT:
        weight = HABIT_WEIGHT
    return round(weight * (HURRIED_SECONDS / max(idle_seconds, HURRIED_SECONDS)) ** 2, 3)


def _alike(one: Trace, other: Trace) -> bool:
    return one.name == other.name and likeness(one.sketch, other.sketch) >= ALIKE


def _moved_on(traces: list[Trace], since: int) -> bool:
    """Whether a new call has succeeded since that step, so that things may have changed."""
    return any(trace.finding <= _LAST_NEW_CALL for trace in traces[since + 1 :])


def _is_fruitless(move: Move) -> bool:
    if move.outcome != "ok" or move.answer is None:
        return move.outcome == "empty"
    if not _role_of(move.name).searches:
        return False
    text = move.answer.preview.lower()
    return move.answer.empty or (len(text) < 2 * SUBSTANTIAL_CHARS and _NO_HITS.search(text) is not None)


def _hash(*parts: str) -> int:
    return crc32("\n".join(parts).encode()) or 1
