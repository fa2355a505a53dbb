"""Finds, in a conversation, the person's message that the model is answering."""

from collections.abc import Iterable, Mapping
from typing import Any

from breaker_client._content import pack, simplify

_TOOL_ROLES = ("tool", "function")


def turn_of(messages: Iterable[tuple[object, object]], earlier: object = None) -> str | None:
    """Names the last message from a person, given each message's role and content.

    The name stays the same while the model works, and differs when a person says the same again.
    `earlier` stands for the part of the conversation that the provider keeps.
    """
    count, latest, after_tool = 0, None, False
    for role, content in messages:
        # Straight after a tool's result, a user message carries what that cannot hold, such as a picture.
        if role == "user" and not after_tool:
            count, latest = count + 1, content
        elif role != "user":
            after_tool = role in _TOOL_ROLES
    if not count:
        return None
    return f"{count}-{pack([earlier, _text(latest)], digest_only=True)['$digest'][:12]}"


def turn_of_items(items: object, earlier: object = None) -> str | None:
    """`turn_of`, for OpenAI's and Anthropic's messages and for the input of a response."""
    if isinstance(items, str):
        return turn_of([("user", items)], earlier)
    if not isinstance(items, list | tuple):
        return None
    return turn_of(map(_role_and_content, items), earlier)


def _role_and_content(item: object) -> tuple[object, object]:
    fields = _fields(item)
    content = fields.get("content")
    blocks = content if isinstance(content, list) else ()
    types = [str(_fields(block).get("type")) for block in (fields, *blocks)]
    is_result = "tool_result" in types or types[0].endswith("_output")
    return "tool" if is_result else fields.get("role"), content


def _fields(item: object) -> Mapping[str, Any]:
    fields = item if isinstance(item, Mapping) else simplify(item)
    return fields if isinstance(fields, Mapping) else {}


def _text(content: object) -> object:
    """Without cache marks, which move from message to message as a turn goes on."""
    if isinstance(content, list | tuple):
        return "".join(
            part if isinstance(part, str) else str(_fields(part).get("text", "")) for part in content
        )
    return content
