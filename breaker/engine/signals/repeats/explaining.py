"""Says in words what a run of stale steps did."""

from collections import defaultdict

from breaker.engine.sentences import times
from breaker.engine.signals.repeats.findings import FIRST_STALE, Finding, Trace
from breaker.engine.signals.repeats.moves import LONGEST_NAME, checksum, found_nothing
from breaker.engine.wording import listed

OTHERS_NAMED = 2

# For each stale finding: its words, and the fields in which the steps that it counts are equal.
_WORDS: dict[int, tuple[str, tuple[str, ...]]] = {
    Finding.REPEAT: ("called {name}{same} {times} and got the same result", ("call", "answer")),
    Finding.SAME_FAILURE: (
        "called {name} with the same arguments {times} and got {failure}",
        ("call", "answer"),
    ),
    Finding.POLL: ("polled {name} {times} and nothing changed", ("call", "answer")),
    Finding.SAME_ERROR: ("called {name} {times} and got {failure} each time", ("answer",)),
    Finding.REWORDED: ("called {name} {times} in other words and got the same result", ("answer",)),
    Finding.ONE_ANSWER: (
        "got the same long answer {times} to different calls, the last of {name}",
        ("text",),
    ),
    Finding.ALIKE_ERROR: ("called {name} again and again, and it failed in nearly the same way", ()),
    Finding.NOTHING_NEW: ("went on calling {name}, and its last steps brought next to nothing new", ()),
}


def main_step(traces: list[Trace]) -> Trace | None:
    """The latest of the stale steps that weigh most together."""
    weights: dict[tuple[str, int], float] = defaultdict(float)
    stale = [trace for trace in reversed(traces) if trace.finding >= FIRST_STALE]
    for trace in stale:
        weights[trace.name, trace.finding] += trace.weight
    return max(stale, key=lambda trace: weights[trace.name, trace.finding], default=None)


def explain(traces: list[Trace]) -> str:
    """From the verb on: "called search with the same arguments 6 times and got the same error"."""
    step = main_step(traces)
    if step is None:
        return "found little that was new in its last steps"
    words, fields = _WORDS[step.finding]
    alike = [one for one in traces if all(getattr(one, field) == getattr(step, field) for field in fields)]
    said = words.format(
        name=step.name,
        times=times(len(alike)),
        same=" with the same arguments" if step.call else "",
        failure=_failure(step),
    )
    others = dict.fromkeys(one.name for one in traces if one.finding >= FIRST_STALE and one.name != step.name)
    return f"{said}, and also repeated {listed(list(others)[:OTHERS_NAMED], 'and')}" if others else said


def _failure(step: Trace) -> str:
    if step.answer == checksum(found_nothing(step.name)):
        return "nothing"
    return "the same error" if len(step.name) < LONGEST_NAME else "nowhere"  # a cut name cannot be hashed
