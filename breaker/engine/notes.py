"""A permit's warnings, worded as a short note for the model."""

from collections.abc import Sequence

from breaker.engine.answers import NearLimit

MOST_LIMITS_NAMED = 3

_WRAP_UP = "Wrap up now: finish the most important part, and say what is left undone."
_CHANGE_COURSE = "Do not repeat what has not worked. Try something different, or stop and say what is wrong."


def note_for_model(warnings: Sequence[NearLimit]) -> str | None:
    """Names the nearest limits first. It repeats no name that an agent sent, as it goes into a prompt."""
    if not warnings:
        return None
    nearest = sorted(warnings, key=lambda near: near.limit / near.used)[:MOST_LIMITS_NAMED]
    only_loops = all(near.signal.family in ("loops", "errors") for near in nearest)
    sentences = [*map(_sentence, nearest), _CHANGE_COURSE if only_loops else _WRAP_UP]
    return f"Note from Breaker, which limits this agent: {' '.join(sentences)}"


def _sentence(near: NearLimit) -> str:
    signal = near.signal
    whose = f"This {signal.per.removeprefix('labels.')}"
    where = "over" if near.used > near.limit else "near"
    window = "" if signal.window.kind == "forever" else f" {signal.window.phrase}"
    figures = f"{signal.unit.show(near.used)} {signal.nouns[near.used != 1]}{window}"
    return (
        f'{whose} is {where} its limit "{near.rule}": {figures}, of {signal.unit.show(near.limit)} allowed.'
    )
