"""GenAI spans as reports of actions that never asked."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from breaker.engine.commands import Report
from breaker.engine.errors import BreakerError, Invalid
from breaker.engine.parsing import decode_json, parse_report
from breaker.gate.otlp.wire import Span

# Agent and workflow spans are left out: they repeat the usage of the calls inside them.
_MODEL_ACTIONS = {
    "chat": "chat",
    "generate_content": "chat",
    "text_completion": "chat",
    "embeddings": "embeddings",
}
_TOOL_OPERATIONS = ("execute_tool", "retrieval")
# Under `gen_ai.usage.`, each with its older names.
_COUNTS = {
    "input": ("input_tokens", "prompt_tokens"),
    "output": ("output_tokens", "completion_tokens"),
    "cached": ("cache_read.input_tokens", "cache_read_input_tokens"),
    "cache_write": ("cache_write.input_tokens", "cache_creation.input_tokens", "cache_creation_input_tokens"),
}


def reports_from(spans: Iterable[Span], pinned_agent: str | None) -> tuple[list[Report], list[str]]:
    """Reports in the order in which their spans ended, and what was wrong with any span that gave none."""
    reports, problems = [], []
    for span in sorted(spans, key=lambda span: span.ended_ns):
        if (work := _work(span.attributes)) is None:
            continue
        try:
            reports.append(parse_report(_context(span, pinned_agent) | work, pinned_agent))
        except BreakerError as error:
            problems.append(f"Span {span.span_id[:16]!a}: {error.detail}")
    return reports, problems


def _context(span: Span, pinned_agent: str | None) -> dict[str, Any]:
    if not (span.trace_id and span.span_id):
        raise Invalid("It needs a trace id and a span id.")

    def first(*keys: str) -> Any:
        found = (holder.get(key) for key in keys for holder in (span.attributes, span.resource))
        return next(filter(None, found), None)

    error = span.error or span.attributes.get("error.type")
    return {
        "id": f"otlp-{span.trace_id}-{span.span_id}",  # Exporters send a span again after a time-out.
        "at": span.ended_ns or None,
        "agent": pinned_agent or first("breaker.agent", "gen_ai.agent.name", "service.name"),
        "run": first("breaker.run", "gen_ai.conversation.id") or span.trace_id,
        "outcome": "error" if error or span.error is not None else "ok",
        "error": error,
    }


def _work(attributes: dict[str, Any]) -> dict[str, Any] | None:
    """What the span did, or None if it was neither a model call nor a tool call."""
    operation = str(attributes.get("gen_ai.operation.name") or "")
    tool = attributes.get("gen_ai.tool.name")
    model = attributes.get("gen_ai.request.model") or attributes.get("gen_ai.response.model")
    if operation in _TOOL_OPERATIONS or (tool and not operation):
        return {
            "action": tool or operation,
            "args": _structured(attributes.get("gen_ai.tool.call.arguments")),
            "result": _structured(attributes.get("gen_ai.tool.call.result")),
        }
    usage = _usage(attributes, attributes.get("gen_ai.response.model") or model)
    if operation in _MODEL_ACTIONS or (usage and not operation):
        return {
            "kind": "model",
            "action": _MODEL_ACTIONS.get(operation, "chat"),
            "target": model,
            "usage": usage,
        }
    return None


def _usage(attributes: dict[str, Any], model: object) -> dict[str, Any] | None:
    counts = {
        count: attributes[key]
        for count, names in _COUNTS.items()
        for name in reversed(names)
        if (key := f"gen_ai.usage.{name}") in attributes
    }
    with suppress(TypeError):  # A count that is not a number is the parser's to refuse.
        # Some instrumentation passes on Anthropic's input as it comes, without the cached tokens.
        cached = counts.get("cached", 0) + counts.get("cache_write", 0)
        if cached > counts.get("input", 0):
            counts["input"] = counts.get("input", 0) + cached
    return {"model": model or "unknown", **counts} if counts else None


def _structured(value: object) -> object:
    """Arguments and results come either as data or as JSON text, and must compare equal either way."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(BreakerError):
            return decode_json(value.encode())
    return value
