"""An action's options, and the fields that they become in an ask."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Literal, TypedDict

from breaker_client import _names as names
from breaker_client._content import pack, pack_arguments

MAX_TTL_SECONDS = 86_400
REPORT_GRACE_SECONDS = 30

Quantity = Decimal | float | str


class ActionOptions(TypedDict, total=False):
    """The fields of an ask. `cost`, `tokens`, `amounts` and `usage` are estimates; times are in seconds."""

    kind: Literal["tool", "model", "handoff"]
    target: str | None
    args: object
    labels: Mapping[str, object] | None
    cost: Quantity | None
    tokens: int | None
    amounts: Mapping[str, Quantity] | None
    usage: Mapping[str, Any] | None
    attempt: int | None
    context: float | None
    run: str | None
    turn: str | int | None
    id: str | None
    ttl: float | None
    timeout: float | None


def check_options(options: ActionOptions) -> None:
    if unknown := options.keys() - ActionOptions.__annotations__.keys():
        raise TypeError(f"Unknown option for an action: {', '.join(sorted(unknown))}")


def ask_fields(
    name: str, options: ActionOptions, inherited: Mapping[str, Any], *, digests_only: bool
) -> dict[str, Any]:
    """`inherited` holds the agent, run and labels of the place where the action is made."""
    check_options(options)
    fields: dict[str, Any] = {**options, **inherited, "action": names.lowered(name) or "unnamed"}
    fields["id"] = names.optional(options.get("id"))
    fields["run"] = names.optional(options.get("run")) or inherited["run"]
    fields["turn"] = names.optional(options.get("turn"))
    fields["target"] = target = names.optional(options.get("target"))
    if target and options.get("kind") == "handoff":
        fields["target"] = names.lowered(target)
    fields["labels"] = inherited["labels"] | names.clean_labels(options.get("labels")) or None
    args = options.get("args")
    fields["args"] = pack(args, digest_only=True) if digests_only else pack_arguments(args)
    if isinstance(context := options.get("context"), int | float):
        fields["context"] = min(context, 1)  # An overflow must be reported, not refused.
    if (timeout := fields.pop("timeout", None)) is not None and options.get("ttl") is None:
        fields["ttl"] = math.ceil(min(timeout + REPORT_GRACE_SECONDS, MAX_TTL_SECONDS))
    return fields


def real_usage(usage: object, fields: Mapping[str, Any]) -> object:
    """Adds the ask's model to a provider's usage object, which does not name one."""
    counts = pack(usage)
    if isinstance(counts, dict) and counts and not counts.get("model"):
        counts["model"] = (fields.get("usage") or {}).get("model") or fields["target"] or "unknown"
    return counts
