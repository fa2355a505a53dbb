"""What the integrations share: how a model call, a tool call and a hand-off are put to the server."""

import json
import re
from collections.abc import Mapping
from typing import Any

from breaker_client._action import Action
from breaker_client._client import Breaker
from breaker_client._content import Private, simplify
from breaker_client._errors import Capped

CHARACTERS_PER_TOKEN = 4
ATTACHMENT_TOKENS = 1_500
# Not the whole of `max_tokens`: an estimate above a budget's limit trips it, and most answers are short.
EXPECTED_OUTPUT_TOKENS = 1_000
MODEL_TTL_SECONDS = 900

_ATTACHMENT = re.compile(r"data:[\w/+.-]+;base64,|[A-Za-z0-9+/]{2000}")
_HANDOFF_TOOL = re.compile(r"transfer_(?:back_)?to_(.+)")


def model_call(
    breaker: Breaker,
    model: str | None,
    prompt: object,
    max_tokens: object = None,
    *,
    name: str = "chat",
    run: str | None = None,
) -> Action:
    """A model call that reserves its likely cost. The prompt stays here: only its digest is sent."""
    usage = _estimate(model, prompt, max_tokens)
    return breaker.action(
        name, kind="model", target=model, args=Private(prompt), usage=usage, run=run, ttl=MODEL_TTL_SECONDS
    )


def _estimate(model: str | None, prompt: object, max_tokens: object = None) -> dict[str, Any]:
    output = EXPECTED_OUTPUT_TOKENS
    if isinstance(max_tokens, int) and max_tokens >= 0:
        output = min(max_tokens, output)
    return usage_of(model, input=text_length(prompt) // CHARACTERS_PER_TOKEN + 1, output=output)


def usage_of(model: str | None, **counts: int | None) -> dict[str, Any]:
    return {
        "model": model or "unknown",
        **{kind: count for kind, count in counts.items() if count is not None},
    }


def tool_call(
    breaker: Breaker,
    name: str,
    args: object,
    handoffs: Mapping[str, str] | None = None,
    run: str | None = None,
) -> Action:
    """A tool call, or a hand-off if the tool is listed in `handoffs` or named `transfer_to_AGENT`."""
    by_name = _HANDOFF_TOOL.fullmatch(name)
    if receiver := (handoffs or {}).get(name) or (by_name and by_name[1]):
        return breaker.handoff(receiver, args, run=run)
    return breaker.action(name, args=args, run=run)


def parsed(arguments: object) -> object:
    """Arguments that came as JSON text, as data: spacing and key order must not make two calls differ."""
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments


def refusal_text(capped: Capped) -> str:
    return f"The call was refused and did not run. {capped.detail}"


def text_length(value: object, depth: int = 12) -> int:
    if isinstance(value, bytes) or (isinstance(value, str) and _ATTACHMENT.match(value)):
        return ATTACHMENT_TOKENS * CHARACTERS_PER_TOKEN
    if isinstance(value, str):
        return len(value)
    if value is None or depth == 0:
        return 0
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(text_length(item, depth - 1) for item in value)
    try:
        return text_length(simplify(value), depth - 1)
    except Exception:  # An estimate must not break the call.
        return 0
