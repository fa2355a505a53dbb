"""What a draft would change about a policy, in words."""

import re
from decimal import Decimal
from typing import NamedTuple

from breaker.engine.parsing import describe_rule
from breaker.engine.policy.file.parser import SETTING_READERS
from breaker.engine.policy.model import Policy
from dashboard import diffs

_RULE_IN_COMMENT = re.compile(r"\s*#.*\b(?:signal|limit): ")
_SETTINGS = {
    "mode": "The mode is {}.",
    "timezone": "Days and months begin in {}.",
    "default_cost": "A model call that gives no figures costs ${:f}.",
}


class Change(NamedTuple):
    name: str
    before: str  # empty for what is new
    after: str  # empty for what is removed


def between(old: Policy, new: Policy) -> list[Change]:
    before, after = _sentences(old), _sentences(new)
    names = dict.fromkeys([*after, *before])
    changes = [Change(name, before.get(name, ""), after.get(name, "")) for name in names]
    return [*(one for one in changes if one.before != one.after), *_settings(old, new)]


def edited_comments(lines: list[diffs.Line]) -> list[int]:
    """The lines on which someone has written a rule behind a `#`, other than by switching it off."""
    removed = {line.text.strip() for line in lines if line.change == "removed"}
    return [
        line.number
        for line in lines
        if line.change == "added"
        and _RULE_IN_COMMENT.match(line.text)
        and line.text.strip(" #") not in removed
    ]


def _sentences(policy: Policy) -> dict[str, str]:
    return {rule.name: describe_rule(rule) for rule in policy.rules}


def _settings(old: Policy, new: Policy) -> list[Change]:
    changes = []
    for key in SETTING_READERS:
        before, after = getattr(old, key), getattr(new, key)
        if before != after and key in _SETTINGS:
            changes.append(Change(key, *(_SETTINGS[key].format(_plain(one)) for one in (before, after))))
        elif before != after:
            changes.append(Change(key, "The earlier setting.", "As the lines below show."))
    return changes


def _plain(value: object) -> object:
    return value.normalize() if isinstance(value, Decimal) else value
