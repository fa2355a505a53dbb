"""What a step can bring, what that weighs, and how the weights make a score. See docs/loops.md."""

from enum import IntEnum

from msgspec import Struct

DOUBT_CEILING = 2.5  # Steps that healthy work also takes raise the score this far and no further.
CREDIT_FLOOR = -2.0  # A productive run earns some slack.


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
    ONE_ANSWER = 12  # one long answer to many different calls
    NOTHING_NEW = 13  # nor did most of the steps before it bring anything new


# Plain numbers, since looking up an enum's member is slow in a loop.
LAST_NEW_CALL = Finding.ALIKE_ANSWER.value
FIRST_STALE = Finding.ALIKE_ERROR.value

WEIGHTS: dict[int, float] = {
    Finding.PROGRESS: -0.5,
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
    Finding.ONE_ANSWER: 3.0,
    Finding.NOTHING_NEW: 2.0,
}
PHRASES: dict[int, str] = {
    Finding.PROGRESS: "brought something new",
    Finding.NEW_CALL: "was a new call with little to show",
    Finding.KNOWN_ANSWER: "gave an answer much like an earlier one",
    Finding.ALIKE_ANSWER: "gave an earlier answer to a similar call",
    Finding.NEW_FAILURE: "failed",
    Finding.REVISIT: "went back to an earlier step",
    Finding.ALIKE_ERROR: "failed in nearly the same way with different arguments",
    Finding.SAME_ERROR: "came to the same dead end with different arguments",
    Finding.REWORDED: "was reworded and gave the same result",
    Finding.SAME_FAILURE: "failed in the same way on the same call",
    Finding.POLL: "was polled with no change",
    Finding.REPEAT: "gave the same result to the same call",
    Finding.ONE_ANSWER: "gave the same long answer to yet another call",
    Finding.NOTHING_NEW: "added to a long stretch with next to nothing new",
}


class Trace(Struct, array_like=True, gc=False):
    """What is remembered of a step. `call`, `answer` and the last three are hashes, or 0 if unknown."""

    at_seconds: float
    name: str
    call: int
    answer: int
    finding: int = Finding.PROGRESS
    weight: float = 0.0
    sketch: str = ""  # of a failure's error, otherwise of the arguments; kept for the last few steps
    turn: int = 0
    text: int = 0  # of a long answer as it came, from whichever action: other ids may be other records
    gist: int = 0  # of an answer that holds ids or times, without those or any digits


def score(traces: list[Trace]) -> float:
    """Stale steps add their weight, doubtful ones only up to a ceiling, and progress takes away."""
    total = 0.0
    for trace in traces:
        if trace.finding >= FIRST_STALE:
            total += trace.weight
        elif total <= DOUBT_CEILING:
            total += trace.weight
            if total < CREDIT_FLOOR:
                total = CREDIT_FLOOR
            elif total > DOUBT_CEILING:
                total = DOUBT_CEILING
        elif trace.finding <= LAST_NEW_CALL:
            total = max(DOUBT_CEILING + min(trace.weight, 0), total - 1)
    return round(total, 3) if total > 0 else 0.0
