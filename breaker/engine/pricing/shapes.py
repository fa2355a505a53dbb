"""Reads each provider's and framework's way of counting tokens, with each token counted once."""

import math
from collections.abc import Callable
from typing import NamedTuple

from breaker.engine.pricing.fields import Fields, count, detail, number, objects
from breaker.engine.pricing.prices import Usage

OWN_COUNTS = (
    *("input", "cached", "cache_write", "cache_write_1h", "audio_input", "image_input"),
    *("output", "audio_output", "image_output", "audio_seconds"),
)


class Shape(NamedTuple):
    counts: tuple[str, ...]  # the fields by which it is recognized
    others: tuple[str, ...]  # the rest of its fields
    read: Callable[[Fields], Usage]


def read_own(usage: Fields) -> Usage:
    read = Usage()
    for name in usage.keys() & OWN_COUNTS:
        setattr(read, name, count(usage, name))
    return read


def _chat(usage: Fields) -> Usage:
    """OpenAI's chat completions and embeddings, and their imitators. The prompt includes cached tokens."""
    prompt = count(usage, "prompt_tokens")
    cached = (
        count(usage, "cached_tokens", "prompt_tokens_details")
        or count(usage, "prompt_cache_hit_tokens")
        or count(usage, "cache_read_input_tokens")
    )
    written = count(usage, "cache_write_tokens", "prompt_tokens_details") or count(
        usage, "cache_creation_input_tokens"
    )
    return Usage(
        input=prompt,
        cached=cached or min(detail(usage, "cached_tokens"), max(prompt - written, 0)),
        cache_write=written,
        cache_write_1h=detail(usage, "cache_creation", "ephemeral_1h_input_tokens")
        or detail(
            usage, "prompt_tokens_details", "cache_creation_token_details", "ephemeral_1h_input_tokens"
        ),
        audio_input=detail(usage, "prompt_tokens_details", "audio_tokens"),
        image_input=detail(usage, "prompt_tokens_details", "image_tokens"),
        # Some imitators count reasoning in the total alone.
        output=max(count(usage, "completion_tokens"), count(usage, "total_tokens") - prompt),
        audio_output=detail(usage, "completion_tokens_details", "audio_tokens"),
    )


def _input_and_output(usage: Fields) -> Usage:
    """Several shapes have `input_tokens` and `output_tokens`. Their other fields tell them apart."""
    if "input_tokens_details" in usage:
        return _responses(usage)
    if "cache_read_input_tokens" in usage or "cache_creation_input_tokens" in usage:
        return read_anthropic(usage)
    if "input_token_details" in usage:
        return _langchain(usage)
    return _pydantic_ai(usage) if not usage.keys().isdisjoint(_PYDANTIC_AI) else read_anthropic(usage)


def _responses(usage: Fields) -> Usage:
    """OpenAI's responses and images, and the Agents SDK. The input includes cached tokens."""
    tokens = count(usage, "input_tokens")
    return Usage(
        input=tokens,
        cached=count(usage, "cached_tokens", "input_tokens_details"),
        cache_write=count(usage, "cache_write_tokens", "input_tokens_details"),
        image_input=detail(usage, "input_tokens_details", "image_tokens"),
        output=max(count(usage, "output_tokens"), detail(usage, "total_tokens") - tokens),
        image_output=detail(usage, "output_tokens_details", "image_tokens"),
    )


def read_anthropic(usage: Fields) -> Usage:
    """Anthropic counts cache reads and writes beside `input_tokens`."""
    cached = count(usage, "cache_read_input_tokens")
    for_an_hour = count(usage, "ephemeral_1h_input_tokens", "cache_creation")
    written = max(
        count(usage, "cache_creation_input_tokens"),
        for_an_hour + count(usage, "ephemeral_5m_input_tokens", "cache_creation"),
    )
    return Usage(
        input=count(usage, "input_tokens") + cached + written,
        cached=cached,
        cache_write=written,
        cache_write_1h=for_an_hour,
        output=count(usage, "output_tokens"),
        web_searches=count(usage, "web_search_requests", "server_tool_use"),
    )


def _langchain(usage: Fields) -> Usage:
    """LangChain's `usage_metadata`, and OpenAI's realtime and audio APIs, which name the details alike."""

    def of_input(*names: str) -> int:
        return sum(detail(usage, "input_token_details", name) for name in names)

    def of_output(*names: str) -> int:
        return sum(detail(usage, "output_token_details", name) for name in names)

    tier = next((name for name in ("priority", "flex") if of_input(name) or of_output(name)), None)
    prefix = f"{tier}_" if tier else ""
    for_an_hour = of_input("ephemeral_1h_input_tokens")
    cached_audio = detail(usage, "input_token_details", "cached_tokens_details", "audio_tokens")
    return _including_cache(
        usage,
        Usage(
            cached=of_input(f"{prefix}cache_read", "cached_tokens"),
            cache_write=max(
                of_input(f"{prefix}cache_creation"), for_an_hour + of_input("ephemeral_5m_input_tokens")
            ),
            cache_write_1h=for_an_hour,
            audio_input=max(of_input("audio", "audio_tokens") - cached_audio, 0),
            audio_output=of_output("audio", "audio_tokens"),
            service_tier=tier,
        ),
    )


def _pydantic_ai(usage: Fields) -> Usage:
    return _including_cache(
        usage,
        Usage(
            cached=detail(usage, "cache_read_tokens"),
            cache_write=detail(usage, "cache_write_tokens"),
            cache_write_1h=detail(usage, "cache_write_1h_tokens"),
            audio_input=max(
                detail(usage, "input_audio_tokens") - detail(usage, "cache_audio_read_tokens"), 0
            ),
            audio_output=detail(usage, "output_audio_tokens"),
            image_output=detail(usage, "output_image_tokens"),
            audio_seconds=math.ceil(number(usage, "audio_seconds") or 0),
            web_searches=detail(usage, "details", "web_search_requests"),
        ),
    )


def _including_cache(usage: Fields, read: Usage) -> Usage:
    """Add a framework's totals. Its input should include the cache; where it is too small, it did not."""
    tokens, cache = count(usage, "input_tokens"), read.cached + read.cache_write
    read.input = tokens if cache <= tokens else tokens + cache
    read.output = max(count(usage, "output_tokens"), detail(usage, "total_tokens") - read.input)
    return read


def _gemini(usage: Fields) -> Usage:
    """Thoughts are billed as output and the results of Gemini's own tools as input, each counted apart."""
    usage = {_GEMINI_SPELLINGS.get(name, name): value for name, value in usage.items()}

    def of_modality(name: str, modality: str) -> int:
        entries = [entry for entry in objects(usage, name) if entry.get("modality") == modality]
        return sum(detail(entry, "token_count") or detail(entry, "tokenCount") for entry in entries)

    tokens = count(usage, "prompt_token_count") + count(usage, "tool_use_prompt_token_count")
    answer = count(usage, "candidates_token_count") or count(usage, "response_token_count")
    audio = of_modality("prompt_tokens_details", "AUDIO") - of_modality("cache_tokens_details", "AUDIO")
    return Usage(
        input=tokens,
        cached=count(usage, "cached_content_token_count"),
        audio_input=max(audio, 0),
        output=max(answer + count(usage, "thoughts_token_count"), count(usage, "total_token_count") - tokens),
        audio_output=of_modality("candidates_tokens_details", "AUDIO")
        or of_modality("response_tokens_details", "AUDIO"),
        image_output=of_modality("candidates_tokens_details", "IMAGE"),
    )


def _gemini_interactions(usage: Fields) -> Usage:
    def of_modality(side: str, modality: str) -> int:
        entries = objects(usage, f"{side}_tokens_by_modality")
        return sum(detail(entry, "tokens") for entry in entries if entry.get("modality") == modality)

    searches = [one for one in objects(usage, "grounding_tool_count") if one.get("type") == "google_search"]
    return Usage(
        input=count(usage, "total_input_tokens") + count(usage, "total_tool_use_tokens"),
        cached=count(usage, "total_cached_tokens"),
        output=count(usage, "total_output_tokens") + count(usage, "total_thought_tokens"),
        audio_input=max(of_modality("input", "audio") - of_modality("cached", "audio"), 0),
        audio_output=of_modality("output", "audio"),
        image_output=of_modality("output", "image"),
        web_searches=sum(detail(entry, "count") for entry in searches),
    )


def _bedrock(usage: Fields) -> Usage:
    """Converse's `usage` and InvokeModel's metrics count the cache beside the input."""

    def tokens(name: str) -> int:
        return count(usage, f"{name}Tokens") or count(usage, f"{name}TokenCount")

    cached, written = tokens("cacheReadInput"), tokens("cacheWriteInput")
    for_an_hour = [entry for entry in objects(usage, "cacheDetails") if entry.get("ttl") == "1h"]
    return Usage(
        input=tokens("input") + cached + written,
        # The AI SDK has the same names for its totals, and counts the cache within them.
        cached=cached or detail(usage, "inputTokenDetails", "cacheReadTokens"),
        cache_write=written or detail(usage, "inputTokenDetails", "cacheWriteTokens"),
        cache_write_1h=sum(detail(entry, "inputTokens") for entry in for_an_hour),
        output=tokens("output"),
    )


def _cohere(usage: Fields) -> Usage:
    """Not its `tokens`, which include a prompt that Cohere adds and does not bill."""
    return Usage(
        input=count(usage, "input_tokens", "billed_units"),
        output=count(usage, "output_tokens", "billed_units"),
    )


def _duration(usage: Fields) -> Usage:
    """OpenAI's transcriptions with a model that is billed by time."""
    return Usage(audio_seconds=math.ceil(number(usage, "seconds") or count(usage, "seconds")))


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))


_OPENAI_AND_ANTHROPIC = (
    *("total_tokens", "prompt_tokens", "completion_tokens", "input_tokens", "output_tokens"),
    *("prompt_tokens_details", "completion_tokens_details", "input_tokens_details", "output_tokens_details"),
    *("cache_read_input_tokens", "cache_creation_input_tokens", "cache_creation", "server_tool_use"),
    *("inference_geo", "input_token_details", "output_token_details"),
)
_PYDANTIC_AI = (
    *("cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens", "details", "audio_seconds"),
    *("input_audio_tokens", "cache_audio_read_tokens", "output_audio_tokens", "output_reasoning_tokens"),
)
_GEMINI_COUNTS = ("prompt_token_count", "total_token_count")
_GEMINI_OTHERS = (
    *("candidates_token_count", "response_token_count", "thoughts_token_count"),
    *("cached_content_token_count", "tool_use_prompt_token_count", "tool_use_prompt_tokens_details"),
    *(
        "prompt_tokens_details",
        "cache_tokens_details",
        "candidates_tokens_details",
        "response_tokens_details",
    ),
)
_GEMINI_SPELLINGS = {_camel_case(name): name for name in _GEMINI_COUNTS + _GEMINI_OTHERS}
_INTERACTIONS_OTHERS = (
    *("total_tokens", "total_cached_tokens", "total_thought_tokens", "total_tool_use_tokens"),
    *(f"{side}_tokens_by_modality" for side in ("input", "cached", "output", "tool_use")),
    *("grounding_tool_count", "initial_input_tokens"),
    *("total_audio_seconds", "total_audio_video_seconds", "total_standby_seconds"),
)
_BEDROCK_OTHERS = (
    *("totalTokens", "cacheReadInputTokens", "cacheWriteInputTokens", "cacheDetails"),
    *("cacheReadInputTokenCount", "cacheWriteInputTokenCount", "invocationLatency", "firstByteLatency"),
)

SHAPES = (
    Shape(("prompt_tokens", "completion_tokens"), _OPENAI_AND_ANTHROPIC, _chat),
    Shape(("input_tokens", "output_tokens"), _OPENAI_AND_ANTHROPIC + _PYDANTIC_AI, _input_and_output),
    Shape(("promptTokenCount", "totalTokenCount"), tuple(_GEMINI_SPELLINGS), _gemini),
    Shape(_GEMINI_COUNTS, _GEMINI_OTHERS, _gemini),
    Shape(
        ("total_input_tokens", "total_output_tokens"),
        _INTERACTIONS_OTHERS,
        _gemini_interactions,
    ),
    Shape(("inputTokens", "outputTokens"), _BEDROCK_OTHERS, _bedrock),
    Shape(("inputTokenCount", "outputTokenCount"), _BEDROCK_OTHERS, _bedrock),
    Shape(("billed_units",), (), _cohere),
    Shape(("seconds",), (), _duration),
)
