"""Reads amounts, labels and the target from an action's arguments, as the policy's `tools` say."""

import json
import re
import unicodedata
from decimal import Decimal
from hashlib import blake2b
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from breaker.engine.commands import Ask, Figures, Report
from breaker.engine.errors import Invalid
from breaker.engine.names import LONGEST_NAME
from breaker.engine.policy.model import Policy
from breaker.engine.policy.tools import Path, Tool
from breaker.engine.state.actions import Call
from breaker.engine.state.arguments import is_digest, unpack_arguments
from breaker.engine.state.content import Content
from breaker.engine.values import is_absent, parse_quantity

_HIDDEN = object()  # what a path finds inside a digest
_URL = re.compile(r"(?:[a-z][a-z0-9+.-]{0,30}:)?//[^/]", re.IGNORECASE)
_HOST = re.compile(r"[\w.:-]+")


class Facts(Struct, kw_only=True, gc=False):
    """The call and figures to judge. The other fields are by name, such as "amounts.refund"."""

    call: Call
    figures: Figures
    whole_args: str | None = None  # as on an Action
    read: tuple[str, ...] = ()  # the amounts that came from the arguments, by their bare names
    missing: dict[str, str] = {}  # the path of each amount that the arguments lack
    unreadable: dict[str, str] = {}  # what is wrong with each fact that is there but cannot be used


def facts_of(policy: Policy, call: Call, command: Ask | Report) -> Facts:
    facts = Facts(call=call, figures=command.figures)
    tool = policy.tool_index.find(call.action) if policy.tools else None
    if tool is None or command.arguments is None or call.kind == "anomaly":
        return facts
    arguments = unpack_arguments(command.arguments)
    facts.call, facts.figures = replace(call), replace(command.figures)
    _read_amounts(facts, tool, arguments)
    for key, path in tool.labels.items():
        if key not in command.pinned_labels and (text := _text(facts, f"labels.{key}", arguments, path)):
            facts.call.labels = {**facts.call.labels, key: _as_name(text)}
    if tool.target and (text := _text(facts, "target", arguments, tool.target)):
        target = _as_name(_host(text, tool.target) or text)
        facts.call.target = target.lower() if call.kind == "handoff" else target
    if tool.ignore and isinstance(arguments, dict) and not is_digest(arguments):
        for path in tool.ignore:
            if isinstance(holder := _find(arguments, path[:-1]), dict):
                holder.pop(path[-1], None)
        facts.whole_args = call.args.digest if call.args else None
        facts.call.args = Content.of(arguments)
    return facts


def _read_amounts(facts: Facts, tool: Tool, arguments: object) -> None:
    for name, path in tool.amounts.items():
        value, where = _find(arguments, path), ".".join(path)
        if is_absent(value):
            facts.missing[f"amounts.{name}"] = where
        elif value is _HIDDEN:
            facts.unreadable[f"amounts.{name}"] = _hidden(where)
        else:
            try:
                amount = parse_quantity(value, f'the argument "{where}"')
            except Invalid as error:
                facts.unreadable[f"amounts.{name}"] = error.detail
            else:
                facts.figures.amounts = {**facts.figures.amounts, name: amount}
                facts.read += (name,)


def _text(facts: Facts, field: str, arguments: object, path: Path) -> str | None:
    value = _find(arguments, path)
    if value is _HIDDEN:
        facts.unreadable[field] = _hidden(".".join(path))
        return None
    if is_absent(value):
        return None
    if isinstance(value, str | Decimal):
        return str(value).strip()
    return json.dumps(value, default=str, ensure_ascii=False)


def _hidden(where: str) -> str:
    return f'the argument "{where}" came only as a digest or inside other text. Send it as JSON.'


def _find(value: Any, path: Path) -> object:
    for step in path:
        if is_digest(value) or (isinstance(value, str) and value.lstrip().startswith(("{", "["))):
            return _HIDDEN
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return _HIDDEN if is_digest(value) else value


def _host(text: str, path: Path) -> str | None:
    """None if the text is no URL. An argument that is named as one may leave out its scheme."""
    if not _URL.match(text):
        if not path[-1].lower().endswith(("url", "uri")) or text.lower().startswith("file:"):
            return None
        text = f"//{text}"
    try:
        parts = urlsplit(text)
    except ValueError:
        return "(invalid URL)"
    # Browsers end the host at a backslash and other clients do not, so nobody can say where this one leads.
    if "\\" in parts.netloc or not _HOST.fullmatch(parts.hostname or ""):
        return "(invalid URL)"
    return (parts.hostname or "").rstrip(".") or "(invalid URL)"


def _as_name(text: str) -> str:
    """Any text becomes a name, so that no rule is escaped by a value that is too long or too odd for one."""
    name = text[: LONGEST_NAME + 1]
    if not name.isprintable():
        name = "".join(one if one.isprintable() else "\N{REPLACEMENT CHARACTER}" for one in name)
    name = unicodedata.normalize("NFC", name)
    if max(len(name), len(text)) <= LONGEST_NAME:
        return name
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()
    return f"{name[: LONGEST_NAME - len(digest) - 1]}…{digest}"
