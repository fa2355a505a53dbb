"""A model call's tokens, from our own form or a provider's, with each token counted once."""

from typing import Any

from breaker.engine.errors import Invalid
from breaker.engine.pricing.list_prices import Tokens, list_price
from breaker.engine.pricing.prices import Usage
from breaker.engine.values import is_absent, parse_count, parse_name
from breaker.engine.wording import echo, guess, quoted

UNNAMED_MODEL = "unknown"

_OWN_COUNTS = frozenset({"input", "cached", "cache_write", "output"})
_OWN_FIELDS = _OWN_COUNTS | {"model"}
_CHAT_COUNTS = ("prompt_tokens", "completion_tokens")
_MESSAGE_COUNTS = ("input_tokens", "output_tokens")
_PROVIDER_FIELDS = frozenset(
    {"model", "total_tokens", *_CHAT_COUNTS, *_MESSAGE_COUNTS}
    | {f"{count}_details" for count in _CHAT_COUNTS + _MESSAGE_COUNTS}
    | {"cache_read_input_tokens", "cache_creation_input_tokens", "cache_creation"}
    | {"server_tool_use", "service_tier"}
)


def parse_usage(value: object, *, priced: bool = False) -> Usage | None:
    """`priced` says that a cost came with it, so that it need not name its model."""
    if is_absent(value) or value == {}:
        return None
    if not isinstance(value, dict):
        raise Invalid("usage must be a JSON object.", field="usage")
    tokens = _tokens({name: item for name, item in value.items() if not is_absent(item)})
    if tokens.cached + tokens.written > tokens.input:
        raise Invalid("usage has more cached tokens than input, which includes them.", field="usage.cached")
    model = parse_name(value.get("model"), "usage.model")
    if model is None and not priced:
        raise Invalid("usage.model is required to price the tokens.", field="usage.model")
    return Usage(
        model=model or UNNAMED_MODEL,
        input=tokens.input,
        cached=tokens.cached,
        output=tokens.output,
        list_price=list_price(model, tokens) if model else None,
    )


def _tokens(usage: dict[str, Any]) -> Tokens:
    for counts, read in ((_CHAT_COUNTS, _chat), (_MESSAGE_COUNTS, _message)):
        if _OWN_COUNTS.isdisjoint(usage) and not usage.keys().isdisjoint(counts):
            # Providers add fields as they please. One is suspect only where a count is missing.
            if not all(count in usage for count in counts):
                _refuse_unknown(usage, _PROVIDER_FIELDS)
            return read(usage)
    _refuse_unknown(usage, _OWN_FIELDS)
    if _OWN_COUNTS.isdisjoint(usage):
        raise Invalid('usage must count tokens, as "input" and "output".', field="usage")
    return Tokens(
        input=_count(usage, "input"),
        cached=_count(usage, "cached"),
        written=_count(usage, "cache_write"),
        output=_count(usage, "output"),
    )


def _chat(usage: dict[str, Any]) -> Tokens:
    """OpenAI's chat completions, and the many that imitate it. The prompt includes cached tokens."""
    prompt = _count(usage, "prompt_tokens")
    return Tokens(
        input=prompt,
        cached=_count(usage, "cached_tokens", "prompt_tokens_details")
        or _count(usage, "prompt_cache_hit_tokens")
        or _count(usage, "cache_read_input_tokens"),
        written=_count(usage, "cache_write_tokens", "prompt_tokens_details")
        or _count(usage, "cache_creation_input_tokens"),
        # Some imitators count reasoning in the total alone.
        output=max(_count(usage, "completion_tokens"), _count(usage, "total_tokens") - prompt),
    )


def _message(usage: dict[str, Any]) -> Tokens:
    """OpenAI's responses count cached tokens inside `input_tokens`. Anthropic counts them beside it."""
    fresh, output = _count(usage, "input_tokens"), _count(usage, "output_tokens")
    if "input_tokens_details" in usage:
        cached = _count(usage, "cached_tokens", "input_tokens_details")
        written = _count(usage, "cache_write_tokens", "input_tokens_details")
        return Tokens(input=fresh, cached=cached, written=written, output=output)
    cached = _count(usage, "cache_read_input_tokens")
    for_an_hour = _count(usage, "ephemeral_1h_input_tokens", "cache_creation")
    written = max(
        _count(usage, "cache_creation_input_tokens"),
        for_an_hour + _count(usage, "ephemeral_5m_input_tokens", "cache_creation"),
    )
    return Tokens(
        input=fresh + cached + written,
        cached=cached,
        written=written,
        written_for_an_hour=for_an_hour,
        output=output,
        searches=_count(usage, "web_search_requests", "server_tool_use"),
    )


def _count(usage: dict[str, Any], name: str, within: str = "") -> int:
    holder = usage.get(within) if within else usage
    if holder is None:
        return 0
    if not isinstance(holder, dict):
        raise Invalid(f"usage.{within} must be a JSON object.", field=f"usage.{within}")
    value = holder.get(name)
    if is_absent(value):
        return 0
    return parse_count(value, f"usage.{within}.{name}" if within else f"usage.{name}")


def _refuse_unknown(usage: dict[str, Any], known: frozenset[str]) -> None:
    for name in usage:
        if name not in known:
            raise Invalid(
                f"usage has no field {quoted(name)}.{guess(name, known)}", field=f"usage.{echo(name)}"
            )
