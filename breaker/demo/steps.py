"""What a simulated agent does, as data: the same step can be acted out or reported as history."""

from dataclasses import dataclass
from random import Random
from typing import Any

MINI, SONNET, OPUS = "gpt-4o-mini", "claude-sonnet-4-5", "claude-opus-4-1"


@dataclass(frozen=True)
class Step:
    ask: dict[str, Any]
    report: dict[str, Any]
    seconds: float


def tool(
    action: str, target: str, args: object, result: object = None, *, seconds: float = 0.8, **extra: Any
) -> Step:
    error = extra.pop("error", None)
    ask = {"action": action, "target": target, "args": args, **extra}
    return Step(ask, {"error": error} if error else {"result": result}, seconds)


def think(dice: Random, action: str, model: str, tokens: int, *, seconds: float = 1.5, **extra: Any) -> Step:
    """A model call that reserves for its longest answer, and then needs less."""
    target = "openai" if model == MINI else "anthropic"
    usage = {"model": model, "input": round(tokens * dice.uniform(0.9, 1.1))}
    ask = {"kind": "model", "action": action, "target": target, "usage": usage | {"output": 1024}, **extra}
    return Step(ask, {"usage": usage | {"output": dice.randint(60, 500)}}, seconds)


def hand_off(sender: str, receiver: str, note: str) -> Step:
    ask = {
        "agent": sender,
        "kind": "handoff",
        "action": "hand_off",
        "target": receiver,
        "args": {"note": note},
    }
    return Step(ask, {}, 0.4)
