"""What a few English words in an action's name, arguments and answer say about it."""

import re
from functools import lru_cache

from msgspec import Struct

from breaker.engine.state.actions import Action
from breaker.engine.state.content import PREVIEW_CHARS, Content

SUBSTANTIAL_CHARS = 60
LONG_CHARS = 120

_PAUSES = re.compile(r"(?:^|[\W_])(?:sleep|wait)$")
_SEARCHES = re.compile(r"search|find|lookup|query|retriev")
_SENDS = re.compile(r"(?:^|[\W_])(?:send|notify|reply|publish|post_?message)(?!er|_?status)")
_POLLS = re.compile(r"status|poll|wait|stdin|(?:read|get|bash|task|command|process)_?output")
_CLICKS = re.compile(r"click|hover|scroll")

_CLICK_VERB = re.compile(r'(?:^|:")(?:\w+_)?(?:click|hover|scroll)\b')
_ONLY_SLEEPS = re.compile(r'(?:^|")sleep [\d.]+[smh]?(?:\\n)?(?:"|$)')
_WAITS = re.compile(r'\bsleep[ (]\d|"(?:wait|yield_time)\w*":[1-9t]|"(?:command|chars|keystrokes)":""')
_PENDING = re.compile(r"\b(?:running|pending|queued|waiting|processing|building|in.progress|not ready)\b")
_STATE_PENDING = re.compile(rf"(?:status|state|phase|still|process|job)\W{{1,6}}(?:is )?{_PENDING.pattern}")
_PROGRESS = re.compile(r"\d ?%|\d(?:/| of )\d|\b(?:progress|epoch|remaining|passed|eta)\b")
_NO_HITS = re.compile(r"\b(?:no (?:more )?|0 )(?:results?|match(?:es)?|hits)\b|\bnothing found\b")
_DONE = re.compile(
    r"\b(?:ok|success(?!\W{1,3}false)\w*|done|sent|updated|created|deleted|saved|edited|accepted)\b"
)
_REFUSED = re.compile(
    r"\b(?:nothing happens|no known|can(?:no|')t|don't (?:know|understand|see)|invalid|unknown|unable"
    r"|not (?:found|allowed|recogni[sz]ed)|no such)\b|^\W*(?:error|failed)\b|\"success\": ?false"
)
_OUTAGE = re.compile(
    r"\b(?:408|429|5\d\d)\b|overloaded|rate.?limit|time(?:d )?out|unavailable|connection|internal.?server",
    re.IGNORECASE,
)


class Role(Struct, frozen=True):
    """What an action's name says that it does."""

    pauses: bool
    searches: bool
    sends: bool
    polls: bool
    clicks: bool


@lru_cache(maxsize=1024)
def role_of(name: str) -> Role:
    return Role(*(bool(pattern.search(name)) for pattern in (_PAUSES, _SEARCHES, _SENDS, _POLLS, _CLICKS)))


def clicks(action: Action) -> bool:
    """One tool may stand for a whole browser, with the verb in its arguments."""
    args = action.args
    return role_of(action.action).clicks or (args is not None and bool(_CLICK_VERB.search(args.preview)))


def only_sleeps(args: Content | None) -> bool:
    return args is not None and "sleep " in args.preview and _ONLY_SLEEPS.search(args.preview) is not None


def waits(args: Content | None) -> bool:
    """Whether the call spends time on purpose, as `sleep 30; tail log` does."""
    return args is not None and _WAITS.search(args.preview) is not None


def is_pending(text: str) -> bool:
    """In a long text such a word may be about anything, so there it must describe a state."""
    return (_PENDING if len(text) < LONG_CHARS else _STATE_PENDING).search(text) is not None


def shows_progress(text: str) -> bool:
    return _PROGRESS.search(text) is not None


def is_receipt(text: str) -> bool:
    """Many tools wrap every answer in `"success": true`, so one that fills its preview is no mere receipt."""
    return len(text) < PREVIEW_CHARS and _DONE.search(text) is not None


def is_refusal(text: str) -> bool:
    """Whether an answer that was reported as a success says that the call did nothing."""
    return _REFUSED.search(text) is not None


def found_nothing(answer: Content) -> bool:
    text = answer.preview
    return answer.empty or (len(text) < LONG_CHARS and _NO_HITS.search(text.lower()) is not None)


def is_outage(action: Action) -> bool:
    """Whether a model call failed in a way that waiting cures."""
    said = action.error or action.result
    return action.kind == "model" and said is not None and _OUTAGE.search(said.preview) is not None
