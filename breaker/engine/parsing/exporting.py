"""An action as the report that would record it again."""

from typing import Any

from breaker.engine import clock, quantities
from breaker.engine.state.actions import Action
from breaker.engine.state.content import Content

# For the reader. Replay skips them, and the live API refuses them.
EXTRAS = frozenset({"state", "grade", "model", "fallback_price", "probe", "expires_at"})


def export_action(action: Action) -> dict[str, Any]:
    """JSON values, without the fields that are absent. `parse_report(..., exported=True)` reads them."""
    fields = {
        "id": action.id,
        "at": clock.rfc3339(action.at),
        "agent": action.agent,
        "run": action.run,
        "turn": action.turn,
        "action": action.action or None,
        "target": action.target,
        "labels": dict(action.labels) or None,
        **(_anomaly(action) if action.kind == "anomaly" else _work(action)),
    }
    return {name: value for name, value in fields.items() if value is not None}


def _anomaly(action: Action) -> dict[str, Any]:
    return {"anomaly": action.anomaly, "detail": _content(action.result)}


def _work(action: Action) -> dict[str, Any]:
    return {
        "kind": action.kind,
        "attempt": action.attempt if action.attempt > 1 else None,
        "context": None if action.context is None else quantities.text(action.context),
        "cost": quantities.text(action.cost),
        "tokens": str(min(action.tokens, int(quantities.LARGEST))),
        "amounts": {name: quantities.text(value) for name, value in action.amounts.items()} or None,
        "outcome": action.outcome,
        "args": _content(action.args),
        "result": _content(action.result),
        "error": _content(action.error),
        "state": action.state,
        "grade": action.grade,
        "model": action.model,
        "fallback_price": action.fallback_price or None,
        "probe": bool(action.probes) or None,
        "expires_at": None if action.expires_at is None else clock.rfc3339(action.expires_at),
    }


def _content(content: Content | None) -> dict[str, str | bool] | None:
    return None if content is None else content.export()
