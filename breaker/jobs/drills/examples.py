"""Makes up an action that a rule looks at."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from breaker.engine import clock
from breaker.engine.decisions import booking
from breaker.engine.decisions.draft import Draft
from breaker.engine.errors import BreakerError
from breaker.engine.parsing import parse_report
from breaker.engine.policy.model import Policy
from breaker.engine.signals import Signal
from breaker.engine.state.rows import Rows

Fields = dict[str, Any]

MOST_TRIES = 500
_VARYING = {"targets": "target", "new_targets": "target", "tripped_runs": "run", "failure_streak": "run"}
_WILDCARD = re.compile(r"\*|\?|\[(!?)(.[^]]*)\]")


def example(policy: Policy, signal: Signal, filler: str = "drill") -> Fields | None:
    """The fields of a report that the signal counts just now. `filler` goes where a run or target is free."""
    for fields in itertools.islice(_candidates(policy, signal, filler), MOST_TRIES):
        try:
            call = parse_report(fields).call
        except BreakerError:
            continue
        if call is None:
            continue
        now = clock.now()
        action = booking.new_action(Draft(policy, Rows(), now), call, "drill", now)
        if signal.per in action.subjects() and signal.covers(action):
            return fields
    return None


def example_error(signal: Signal) -> str | None:
    """An error text that the rule's `match` asks for."""
    globs = signal.rule.match.patterns.get("error", ()) if signal.rule.match else ()
    return next(_filled(globs, " drill "), None)


def _candidates(policy: Policy, signal: Signal, filler: str) -> Iterator[Fields]:
    patterns = signal.rule.match.patterns if signal.rule.match else {}
    graded = itertools.chain.from_iterable(policy.grades.values())
    varying = _VARYING.get(signal.name)

    def values(field: str, *defaults: str | None) -> list[str | None]:
        fill = filler if field == varying else "drill"
        return [*_filled(patterns[field], fill)] if field in patterns else [fill, *defaults]

    options: dict[str, list[str | None]] = {"action": values("action", *_filled(graded, "drill"))}
    options["agent"] = values("agent")
    for field in ("run", "target"):
        options[field] = (
            values(field) if field == varying or signal.name == "reentries" else values(field, None)
        )
    if signal.name == "anomalies":
        options["anomaly"] = values("anomaly")
    else:
        options["kind"] = ["handoff"] if signal.name == "reentries" else ["tool", "model", "handoff"]
    labels = {
        field.removeprefix("labels."): values(field)[0]
        for field in (*patterns, signal.per)
        if field.startswith("labels.")
    }
    for chosen in itertools.product(*options.values()):
        yield {**dict(zip(options, chosen, strict=True)), "labels": labels}


def _filled(globs: Iterable[str], filler: str) -> Iterator[str]:
    def fill(wildcard: re.Match[str]) -> str:
        if wildcard[0] == "*":
            return filler
        return "_" if wildcard[0] == "?" or wildcard[1] else wildcard[2][0]

    return (_WILDCARD.sub(fill, glob) for glob in globs)
