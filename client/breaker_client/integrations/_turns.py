"""Finds, in a conversation, the person's message that the model is answering."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from breaker_client._content import pack, simplify

_TOOL_ROLES = ("tool", "function")


class Message(NamedTuple):
    role: object
    content: object
    name: object = None


def turn_of(messages: Iterable[Message], earlier: object = None, *, own_loop: bool = False) -> str | None:
    """Names the last message from a person.

    The name stays the same while the model works, and differs when a person says the same again.
    `earlier` stands for the part of the conversation that the provider keeps. A caller with its `own_loop`
    may rewrite a lone user message at each step, so that message's words start no turn.
    """
    spoken: list[Message] = []
    after_tool = False
    for message in messages:
        # Teams of agents pass each other's answers on as user messages under their own names.
        if message.role != "user" or (spoken and message.name != spoken[0].name):
            after_tool = message.role in _TOOL_ROLES
        # Straight after a tool's result, a user message carries what that cannot hold, such as a picture.
        elif not after_tool:
            spoken.append(message)
    if not spoken:
        return None
    if own_loop and len(spoken) == 1 and not earlier:
        return "1"
    return f"{len(spoken)}-{pack([earlier, _text(spoken[-1].content)], digest_only=True)['$digest'][:12]}"


def turn_of_items(items: object, earlier: object = None, *, own_loop: bool = False) -> str | None:
    """`turn_of`, for OpenAI's and Anthropic's messages and for the input of a response."""
    if isinstance(items, str):
        return turn_of([Message("user", items)], earlier, own_loop=own_loop)
    if not isinstance(items, list | tuple):
        return None
    return turn_of(map(_message, items), earlier, own_loop=own_loop)


def offers_tools(request: Mapping[str, Any]) -> bool:
    """Without tools in the request, user messages may be the agent's own, with its tools' results."""
    return bool(request.get("tools") or request.get("functions"))


def _message(item: object) -> Message:
    fields = _fields(item)
    content = fields.get("content")
    blocks = content if isinstance(content, list) else ()
    types = [str(_fields(block).get("type")) for block in (fields, *blocks)]
    is_result = "tool_result" in types or types[0].endswith("_output")
    return Message("tool" if is_result else fields.get("role"), content, fields.get("name"))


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
