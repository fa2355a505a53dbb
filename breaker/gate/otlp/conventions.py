"""Reads a span's attributes, by the GenAI conventions, OpenInference's or the Vercel AI SDK's."""

import re
from contextlib import suppress
from typing import Any, TypeAlias

from breaker.engine.errors import BreakerError
from breaker.engine.parsing import decode_json

Attributes: TypeAlias = dict[str, Any]

LONGEST_TEXT = 1000  # a longer name is cut to this, and then refused as too long

# Agent and workflow spans are left out: they repeat the usage of the calls inside them.
_MODEL_ACTIONS = {
    "chat": "chat",
    "generate_content": "chat",
    "text_completion": "chat",
    "embeddings": "embeddings",
}
_TOOL_OPERATIONS = ("execute_tool", "retrieval")
_OPENINFERENCE_KINDS = {"LLM": "chat", "EMBEDDING": "embeddings", "TOOL": "execute_tool"}
_VERCEL_STEPS = {
    "doGenerate": "chat",
    "doStream": "chat",
    "doEmbed": "embeddings",
    "toolCall": "execute_tool",
}

# Each fact's attributes. The first that is set counts.
AGENT = ("breaker.agent", "gen_ai.agent.name", "service.name")
CONVERSATION = ("gen_ai.conversation.id",)
RUN = ("breaker.run", *CONVERSATION)
TURN = ("breaker.turn",)
ERROR = ("error.type",)
_OPERATION = ("gen_ai.operation.name", "ai.operationId", "openinference.span.kind", "traceloop.span.kind")
_TOOL = ("gen_ai.tool.name", "ai.toolCall.name", "tool.name", "traceloop.entity.name")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "ai.toolCall.args", "traceloop.entity.input", "input.value")
_RESULT = ("gen_ai.tool.call.result", "ai.toolCall.result", "traceloop.entity.output", "output.value")
_RESPONSE_ID = ("gen_ai.response.id", "ai.response.id")
_ASKED_MODEL = ("gen_ai.request.model", "llm.request.model_name", "ai.model.id")
_ANSWERING_MODEL = ("gen_ai.response.model", "ai.response.model", "llm.model_name", "embedding.model_name")
_COMPACTION = ("anthropic.usage.compaction.input_tokens", "anthropic.usage.compaction.output_tokens")
_COUNTS = {
    "input": (
        *("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
        *("ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"),
    ),
    "output": (
        *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
        *("ai.usage.outputTokens", "ai.usage.completionTokens"),
    ),
    "cached": (
        *("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"),
        "llm.token_count.prompt_details.cache_read",
        *("ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"),
    ),
    "cache_write": (
        *("gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_creation.input_tokens"),
        *("gen_ai.usage.cache_creation_input_tokens", "llm.token_count.prompt_details.cache_write"),
        "ai.usage.inputTokenDetails.cacheWriteTokens",
    ),
    "cache_write_1h": ("anthropic.usage.cache_creation.ephemeral_1h_input_tokens",),
    "audio_input": ("llm.token_count.prompt_details.audio",),
    "audio_output": ("llm.token_count.completion_details.audio",),
    "cost": ("gen_ai.usage.cost", "llm.cost.total"),
}
_TIER = (
    *("openai.response.service_tier", "gen_ai.openai.response.service_tier"),
    "anthropic.response.service_tier",
)
WANTED = frozenset[str]().union(
    *(AGENT, RUN, TURN, ERROR, _OPERATION, _TOOL, _ARGUMENTS, _RESULT, _RESPONSE_ID),
    *(_ASKED_MODEL, _ANSWERING_MODEL, _COMPACTION, _TIER, *_COUNTS.values()),
)

# OpenInference has these only inside its copy of the provider's answer. OpenAI's answers hold "msg_" ids too.
_IDS_IN_ANSWER = [
    re.compile(rf'"id": ?"((?:{prefix})[\w-]{{1,200}})"') for prefix in ("chatcmpl-|resp_|gen-", "msg_")
]
_TIER_IN_ANSWER = re.compile(r'"service_tier": ?"(\w{1,20})"')
# As a bare status, in the SDKs' and Pydantic AI's messages, or as the exception's name.
_HTTP_ERROR = re.compile(r"(?:^|Error code: |status_code: )[45]\d\d\b|RateLimitError")


def first(attributes: Attributes, keys: tuple[str, ...]) -> Any:
    """The first that is set, as a name or a number. A list or a map is emptied, for the parser to refuse."""
    for key in keys:
        value = attributes.get(key)
        if isinstance(value, list | dict):
            return []
        if value is not None and value != "":
            return value[:LONGEST_TEXT] if isinstance(value, str) else value
    return None


def work_of(attributes: Attributes) -> dict[str, Any] | None:
    """What the span did, as a report's fields. None if it was neither a model call nor a tool call."""
    operation = _operation(attributes)
    if operation in _TOOL_OPERATIONS or (attributes.get("gen_ai.tool.name") and not operation):
        return {
            "action": first(attributes, _TOOL) or operation,
            "args": _payload(attributes, _ARGUMENTS),
            "result": _payload(attributes, _RESULT),
        }
    model = first(attributes, _ASKED_MODEL + _ANSWERING_MODEL)
    usage = _usage(attributes, first(attributes, _ANSWERING_MODEL) or model)
    if operation in _MODEL_ACTIONS or (usage and not operation):
        action = _MODEL_ACTIONS.get(operation, "chat")
        return {"kind": "model", "action": action, "target": model, "usage": usage}
    return None


def was_refused(attributes: Attributes, message: str | None) -> bool:
    """Whether the provider answered with an HTTP error, which it does not bill."""
    said = (first(attributes, ERROR), message and message[:LONGEST_TEXT])
    return any(_HTTP_ERROR.search(str(one)) for one in said if one)


def response_id(attributes: Attributes) -> str:
    """The provider's id for its answer to a model call, or ""."""
    if named := first(attributes, _RESPONSE_ID):
        return str(named)
    found = (pattern.search(_answer(attributes)) for pattern in _IDS_IN_ANSWER)
    return next((match[1] for match in found if match), "")


def unwrap(work: dict[str, Any]) -> dict[str, Any]:
    """Decode a tool call's arguments and result, which must compare equal as data and as JSON text.

    Spans of LangChain's tools wrap both in ids and step numbers, which would make every call look new.
    """
    args, result = _structured(work.get("args")), _structured(work.get("result"))
    if isinstance(args, dict) and args.keys() >= {"input_str", "kwargs"}:  # OpenLLMetry
        args = args["input_str"] if args.get("inputs") is None else args["inputs"]
        result = result.get("output") if isinstance(result, dict) else result
    if isinstance(result, dict):
        message = result.get("kwargs") or result.get("data") or result
        if isinstance(message, dict) and message.keys() >= {"tool_call_id", "content"}:
            result = _structured(message["content"])
            if message.get("status") == "error" and not work.get("error"):
                return work | {"args": args, "result": None, "outcome": "error", "error": result}
    return work | {"args": args, "result": result}


def _operation(attributes: Attributes) -> str:
    """By its GenAI name where it has one. "" if the span does not say."""
    if operation := attributes.get("gen_ai.operation.name"):
        return str(operation)
    if step := str(attributes.get("ai.operationId") or ""):
        return _VERCEL_STEPS.get(step.rpartition(".")[2], step)
    if kind := str(attributes.get("openinference.span.kind") or ""):
        return _OPENINFERENCE_KINDS.get(kind.upper(), kind)
    return "execute_tool" if attributes.get("traceloop.span.kind") == "tool" else ""


def _usage(attributes: Attributes, model: object) -> dict[str, Any] | None:
    usage = {name: value for name, keys in _COUNTS.items() if (value := first(attributes, keys)) is not None}
    if not usage:
        return None
    with suppress(TypeError):  # A count that is not a number is the parser's to refuse.
        # Some instrumentation passes on Anthropic's input as it comes, without the cached tokens.
        cached = usage.get("cached", 0) + usage.get("cache_write", 0)
        if cached > usage.get("input", 0):
            usage["input"] = usage.get("input", 0) + cached
    if _COMPACTION[0] in attributes:
        tokens_in, tokens_out = (first(attributes, (key,)) for key in _COMPACTION)
        usage["iterations"] = [{"type": "compaction", "input_tokens": tokens_in, "output_tokens": tokens_out}]
    in_answer = _TIER_IN_ANSWER.search(_answer(attributes))
    if tier := first(attributes, _TIER) or (in_answer and in_answer[1]):
        usage["service_tier"] = tier
    return {"model": model or "unknown", **usage}


def _answer(attributes: Attributes) -> str:
    answer = attributes.get("output.value")
    return answer if isinstance(answer, str) else ""


def _payload(attributes: Attributes, keys: tuple[str, ...]) -> object:
    return next((attributes[key] for key in keys if attributes.get(key) is not None), None)


def _structured(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(BreakerError):
            return decode_json(value.encode(errors="surrogatepass"))
    return value
