"""What the integrations share for tool calls and hand-offs."""

import json
import re
from collections.abc import Mapping

from breaker_client import _names as names
from breaker_client._action import Action
from breaker_client._client import Breaker
from breaker_client._errors import Capped

_HANDOFF_TOOL = re.compile(r"transfer_(?:back_)?to_(.+)")


def tool_call(
    breaker: Breaker,
    name: str,
    args: object,
    handoffs: Mapping[str, str] | None = None,
    run: str | None = None,
    turn: str | None = None,
) -> Action:
    """A tool call, or a hand-off if the tool is listed in `handoffs` or named `transfer_to_AGENT`."""
    turn = turn_option(breaker, run, turn)
    by_name = _HANDOFF_TOOL.fullmatch(name)
    if receiver := (handoffs or {}).get(name) or (by_name and by_name[1]):
        return breaker.handoff(receiver, args, run=run, turn=turn)
    return breaker.action(name, args=args, run=run, turn=turn)


def turn_option(breaker: Breaker, run: str | None, turn: str | None) -> str | None:
    """The `turn` option for an action. In a run it is noted instead, so that the user's own turn wins."""
    if (run_id := run or breaker.run_id) is None:
        return turn
    breaker._connection.conversations.of(names.optional(run_id)).see_turn(turn)
    return None


def parsed(arguments: object) -> object:
    """Arguments that came as JSON text, as data: spacing and key order must not make two calls differ."""
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments


def refusal_text(capped: Capped) -> str:
    return f"The call was refused and did not run. {capped.detail}"
