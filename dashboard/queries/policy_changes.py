"""What a draft would change about a policy, in words."""

import re
from collections.abc import Iterator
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


def _settings(old: Policy, new: Policy) -> Iterator[Change]:
    for key in SETTING_READERS:
        if getattr(old, key) != getattr(new, key):
            before, after = _describe_setting(old, key), _describe_setting(new, key)
            yield (
                Change(key, before, after) if before != after else Change(key, "", "As the lines below show.")
            )


def _describe_setting(policy: Policy, key: str) -> str:
    """Empty where there are no words for it. Of `tools`, only the part that a rule's form writes."""
    if key == "tools":
        return " ".join(
            f'For {action}, the amount "{name}" is read from the argument {".".join(path)}.'
            for action, tool in policy.tools.items()
            for name, path in tool.amounts.items()
        )
    value = getattr(policy, key)
    return _SETTINGS.get(key, "").format(value.normalize() if isinstance(value, Decimal) else value)
