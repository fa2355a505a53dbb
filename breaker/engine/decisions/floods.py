"""Keeps trips and audit entries few while an agent reports during a stop, or hovers at a limit."""

from collections.abc import Iterable

from breaker.engine.clock import HOUR, Instant
from breaker.engine.decisions.draft import Draft
from breaker.engine.state.subjects import Subject
from breaker.engine.state.windows import Window

MOST_DURING_A_STOP = 10  # trips and warnings of other subjects
MOST_WARNINGS = 3  # of one rule on one subject, until it has been quiet for `QUIET`
QUIET = HOUR


def has_room(draft: Draft, subjects: Iterable[str], about: str) -> bool:
    """Whether one more trip or warning `about` a subject may be recorded, for an action of these `subjects`.

    If a kill or another subject's breaker already stops the action, this counts against that stop.
    """
    for name in subjects:
        stop = None if name == about else draft.rows.kills.get(name) or draft.current_trip(name)
        if stop is None:
            continue
        stopped = draft.edit_subject(name)
        since, count = stopped.recorded_while_stopped or (0, 0)
        count = count + 1 if since == stop.at else 1
        stopped.recorded_while_stopped = (stop.at, min(count, MOST_DURING_A_STOP))
        return count <= MOST_DURING_A_STOP
    return True


def begins_episode(subject: Subject, key: str, window: Window, now: Instant) -> bool:
    """Note a warning. An episode ends at a reading within the limit, or after a whole quiet window."""
    last = subject.warned.get(key)
    subject.warned = {**subject.warned, key: now}
    return last is None or window.forgets(last) <= now


def is_hovering(subject: Subject, key: str, now: Instant) -> bool:
    """Note an episode, and say whether there have been too many of late to log it."""
    episodes = {other: seen for other, seen in subject.episodes.items() if now < seen[0] + QUIET}
    count = episodes.get(key, (0, 0))[1] + 1
    subject.episodes = {**episodes, key: (now, count)}
    return count > MOST_WARNINGS
