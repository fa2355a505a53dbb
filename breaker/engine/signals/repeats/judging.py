"""Judges a step against the last few: what it brought, and what that weighs."""

from breaker.engine.signals.repeats import hints
from breaker.engine.signals.repeats.findings import LAST_NEW_CALL, WEIGHTS, Finding, Trace
from breaker.engine.signals.repeats.moves import Move
from breaker.engine.state.content import likeness

SKETCHED_STEPS = 3
ALIKE = 0.6
CALLS_WITH_ONE_ANSWER = 5
ONE_ANSWER_STEPS = 12
HURRIED_SECONDS = 15  # A repeat after a longer pause weighs less.
HURRIED_POLL_SECONDS = 2.5
SLOWEST_FAILURE = 0.3  # The share of its weight that a failure keeps after any pause.
# Of a repeat that is not the first: a retry can cure a failure, but adds nothing to a success.
HABIT_WEIGHT = 2.75
NOISY_REPEAT_WEIGHT = 0.75  # Of a long answer that is the same only once ids and times are masked.

_FAILED_STEPS = (Finding.NEW_FAILURE, Finding.ALIKE_ERROR, Finding.SAME_ERROR, Finding.SAME_FAILURE)


def judge(traces: list[Trace], move: Move) -> Finding:
    trace = move.trace
    call, answer = trace.call, trace.answer
    same_answer = same_step = None  # the index of the latest of each
    for index, earlier in enumerate(traces):
        if earlier.answer == answer:
            same_answer = index if answer else None
            same_step = index if earlier.call == call else same_step
    if move.dead_end:
        return _judge_failure(traces, move, same_step if call else None, same_answer)
    if not answer:
        return Finding.NEW_CALL if same_step is None else Finding.REVISIT
    if same_step is None and _is_one_answer(traces, move):
        return Finding.ONE_ANSWER
    if same_answer is None:
        return Finding.PROGRESS
    return _judge_known_answer(traces, move, same_step, same_answer)


def weigh(traces: list[Trace], move: Move) -> float:
    trace = move.trace
    weight = WEIGHTS[trace.finding]
    if trace.finding <= Finding.REVISIT:
        return weight
    hurry = HURRIED_SECONDS / max(move.idle_seconds, HURRIED_SECONDS)
    if trace.finding not in (Finding.POLL, Finding.REPEAT):
        return round(weight * max(hurry, SLOWEST_FAILURE if move.dead_end else 0), 3)
    previous = next(t for t in reversed(traces) if (t.call, t.answer) == (trace.call, trace.answer))
    if trace.finding == Finding.POLL:
        hurry = HURRIED_POLL_SECONDS / max(trace.at_seconds - previous.at_seconds, HURRIED_POLL_SECONDS)
    elif previous.text != trace.text:
        weight = NOISY_REPEAT_WEIGHT
    elif previous.finding >= Finding.REPEAT:
        weight = HABIT_WEIGHT
    return round(weight * hurry**2, 3)


def _judge_failure(
    traces: list[Trace], move: Move, same_step: int | None, same_answer: int | None
) -> Finding:
    if hints.is_outage(move.action):
        return Finding.NEW_FAILURE  # a cap on the provider is the cure, and lifts by itself
    if same_step is not None:
        return Finding.REVISIT if _moved_on(traces, same_step) else Finding.SAME_FAILURE
    if same_answer is not None and not _moved_on(traces, same_answer):
        return Finding.SAME_ERROR
    # The same call with a changing error is left alone: that is how a test suite gets better.
    last, trace = traces[-1] if traces else None, move.trace
    if last and last.finding in _FAILED_STEPS and last.call != trace.call and _alike(last, trace):
        return Finding.ALIKE_ERROR
    return Finding.NEW_FAILURE


def _judge_known_answer(traces: list[Trace], move: Move, same_step: int | None, same_answer: int) -> Finding:
    trace, receipt = move.trace, move.is_receipt()
    substantial = len(move.text) >= hints.SUBSTANTIAL_CHARS and not receipt
    # Without arguments, only the answer can tell a repeat from a batch of different calls.
    if same_step is not None and (trace.call or substantial or (not receipt and move.is_poll())):
        if _moved_on(traces, same_step):
            return Finding.REVISIT
        return Finding.POLL if move.is_poll() else Finding.REPEAT
    if receipt:
        return Finding.NEW_CALL
    telling = substantial and not move.is_poll()
    if not any(_alike(earlier, trace) for earlier in traces[-SKETCHED_STEPS:]):
        return Finding.NEW_CALL if not move.answer or move.answer.empty else Finding.KNOWN_ANSWER
    if telling and traces[same_answer].text == trace.text and not _moved_on(traces, same_answer):
        return Finding.REWORDED
    return Finding.ALIKE_ANSWER


def _is_one_answer(traces: list[Trace], move: Move) -> bool:
    """Whether several other recent calls got this same long answer."""
    if not (text := move.trace.text):
        return False
    others = {one.call for one in traces[1 - ONE_ANSWER_STEPS :] if one.text == text}
    return len(others) + 1 >= CALLS_WITH_ONE_ANSWER and not move.is_receipt() and not move.is_poll()


def _alike(one: Trace, other: Trace) -> bool:
    return one.name == other.name and likeness(one.sketch, other.sketch) >= ALIKE


def _moved_on(traces: list[Trace], since: int) -> bool:
    """Whether a new call has succeeded since that step, so that things may have changed."""
    return any(trace.finding <= LAST_NEW_CALL for trace in traces[since + 1 :])
