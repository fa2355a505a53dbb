"""Pieces of the sentence that says what happened. Each signal writes its own, in `Signal.tell`."""

import re

from breaker.engine.names import FLEET, subject_name, subject_phrase
from breaker.engine.quantities import Quantity

_OPENINGS = {
    FLEET: "The fleet",
    "agent": "{}",
    "action": "On calls of {}, the fleet",
    "target": "On calls to {}, the fleet",
}
_RELEASE_1 = re.compile(r'Rule "(.+?)" on (.+?) saw (.+), above its limit of (.+)\.')
_RELEASE_1_LOOP = re.compile(r"a loop score of \S+ \((.+)\)")


def who(subject: str) -> str:
    """The start of a sentence, up to a verb in the singular: "billing", or "Run 7"."""
    if opening := _OPENINGS.get(subject.partition(":")[0]):
        return opening.format(subject_name(subject))
    phrase = subject_phrase(subject)
    return phrase[0].upper() + phrase[1:]


def times(count: Quantity) -> str:
    return "once" if count == 1 else f"{count:,} times"


def citing(rule: str, statement: str) -> str:
    return f'{statement} (rule "{rule}").'


def reworded(detail: str) -> str:
    """A sentence that release 1.0 stored, in today's manner. Any other is left as it is."""
    old = _RELEASE_1.fullmatch(detail)
    if old is None:
        return detail
    rule, subject, seen, limit = old.groups()
    if loop := _RELEASE_1_LOOP.fullmatch(seen):
        return citing(rule, f"{who(subject)} kept repeating itself: {loop[1]}")
    return citing(rule, f"{who(subject)} had {seen}, over the limit of {limit}")
