from decimal import Decimal

import pytest
from msgspec import json, to_builtins

from breaker.engine import clock
from breaker.engine.errors import Invalid
from breaker.engine.pricing.list_prices import list_price
from breaker.engine.pricing.prices import Usage
from breaker.engine.pricing.usage import MAX_ITERATIONS
from tests.support.pricing import CLAUDE, NOW, library_price, price, usage


@pytest.mark.parametrize(
    "counts",
    [
        {"input": "900", "cached": 600, "output": 80},
        {
            "prompt_tokens": 900,
            "completion_tokens": 80,
            "total_tokens": 980,
            "prompt_tokens_details": {"cached_tokens": 600, "audio_tokens": 0},
            "completion_tokens_details": {"reasoning_tokens": 50},
        },
        {
            "input_tokens": 900,
            "input_tokens_details": {"cached_tokens": 600},
            "output_tokens": 80,
            "output_tokens_details": {"reasoning_tokens": 50},
            "total_tokens": 980,
        },
        {
            "input_tokens": 300,
            "cache_read_input_tokens": 600,
            "cache_creation_input_tokens": None,
            "cache_creation": None,
            "output_tokens": 80,
            "added_next_year": {"x": 1},
        },
        {"prompt_tokens": 900, "completion_tokens": 80, "prompt_cache_hit_tokens": 600},
        {
            "prompt_tokens": 900,
            "completion_tokens": 30,
            "total_tokens": 980,
            "prompt_tokens_details": {"cached_tokens": 600},
            "cache_read_input_tokens": 600,
        },
        {
            "promptTokenCount": 850,
            "toolUsePromptTokenCount": 50,
            "cachedContentTokenCount": 600,
            "candidatesTokenCount": 30,
            "thoughtsTokenCount": 50,
            "totalTokenCount": 980,
            "promptTokensDetails": [{"modality": "TEXT", "tokenCount": 850}],
        },
        {
            "prompt_token_count": 900,
            "cached_content_token_count": 600,
            "candidates_token_count": 80,
            "thoughts_token_count": None,
            "total_token_count": 980,
            "traffic_type": "ON_DEMAND",
        },
        {
            "total_input_tokens": 900,
            "total_cached_tokens": 600,
            "total_output_tokens": 30,
            "total_thought_tokens": 50,
        },
        {"inputTokens": 300, "cacheReadInputTokens": 600, "outputTokens": 80, "totalTokens": 980},
        {"inputTokenCount": 300, "cacheReadInputTokenCount": 600, "outputTokenCount": 80},
        {"inputTokens": 900, "inputTokenDetails": {"cacheReadTokens": 600}, "outputTokens": 80},
        {"input_tokens": 900, "output_tokens": 80, "input_token_details": {"cache_read": 600}},
        {"input_tokens": 300, "output_tokens": 80, "input_token_details": {"cache_read": 600}},
        {"input_tokens": 900, "output_tokens": 80, "input_token_details": {"cached_tokens": 600}},
    ],
    ids=[
        *("own", "chat", "responses", "anthropic", "deepseek", "proxy", "gemini", "gemini sdk"),
        *("interactions", "converse", "invoke", "ai sdk", "langchain", "cache beside", "realtime"),
    ],
)
def test_each_token_is_counted_once(counts):
    parsed = usage({"model": "gpt-4o", **counts})
    assert (parsed.input, parsed.cached, parsed.output) == (900, 600, 80)
    assert list_price(parsed, NOW) == library_price(
        "gpt-4o", input_tokens=900, cache_read_tokens=600, output_tokens=80
    )


def test_cache_writes_and_searches_are_billed():
    parsed = usage(
        {
            "model": CLAUDE,
            "input_tokens": 100,
            "cache_creation_input_tokens": 3000,
            "cache_creation": {"ephemeral_5m_input_tokens": 1000, "ephemeral_1h_input_tokens": 2000},
            "output_tokens": 10,
            "server_tool_use": {"web_search_requests": 2},
        }
    )
    expected = library_price(
        CLAUDE,
        input_tokens=3100,
        cache_write_tokens=3000,
        cache_write_1h_tokens=2000,
        output_tokens=10,
        web_searches=2,
    )
    assert (parsed.input, parsed.cached, list_price(parsed, NOW)) == (3100, 0, expected)
    written = price({"model": CLAUDE, "input": 1000, "cache_write": 1000})
    assert written > price({"model": CLAUDE, "input": 1000})


def test_the_frameworks_own_objects_are_read():
    from agents.usage import Usage as AgentsUsage
    from langchain_core.messages.ai import UsageMetadata
    from openai.types.responses.response_usage import InputTokensDetails
    from pydantic_ai.usage import RequestUsage
    from pydantic_core import to_jsonable_python

    totals = {"input_tokens": 900, "output_tokens": 80}
    details = InputTokensDetails(cached_tokens=600, cache_write_tokens=200)
    for theirs in (
        AgentsUsage(requests=1, input_tokens_details=details, total_tokens=980, **totals),
        RequestUsage(cache_read_tokens=600, cache_write_tokens=200, **totals),
        UsageMetadata(input_token_details={"cache_read": 600, "cache_creation": 200}, **totals),
    ):
        read = usage({"model": CLAUDE, **to_jsonable_python(theirs)})
        assert read == Usage(model=CLAUDE, input=900, cached=600, cache_write=200, output=80)


def test_openais_own_types_are_read():
    from openai.types import CompletionUsage, create_embedding_response, images_response
    from openai.types.audio.transcription import UsageDuration
    from openai.types.responses import ResponseUsage

    cache = {"cached_tokens": 600, "cache_write_tokens": 200}
    totals = {"input_tokens": 900, "output_tokens": 80, "total_tokens": 980}
    chat = {"prompt_tokens": 900, "completion_tokens": 80, "total_tokens": 980}
    both = {"input": 900, "cached": 600, "cache_write": 200, "output": 80}
    for theirs, expected in (
        (
            CompletionUsage(**chat, prompt_tokens_details=cache | {"audio_tokens": 7, "image_tokens": 9}),
            both | {"audio_input": 7, "image_input": 9},
        ),
        (
            ResponseUsage(
                **totals, input_tokens_details=cache, output_tokens_details={"reasoning_tokens": 50}
            ),
            both,
        ),
        (
            images_response.Usage(**totals, input_tokens_details={"image_tokens": 800, "text_tokens": 100}),
            {"input": 900, "image_input": 800, "output": 80},
        ),
        (create_embedding_response.Usage(prompt_tokens=900, total_tokens=900), {"input": 900}),
        (UsageDuration(type="duration", seconds=4.2), {"audio_seconds": 5}),
    ):
        assert usage({"model": "m", **theirs.model_dump()}) == Usage(model="m", **expected)


def test_anthropics_own_types_are_read():
    from anthropic.types import Usage as MessageUsage
    from anthropic.types.beta import BetaUsage

    counts = {"input_tokens": 100, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 200}
    counts |= {"output_tokens": 80}
    counts |= {"cache_creation": {"ephemeral_1h_input_tokens": 150, "ephemeral_5m_input_tokens": 50}}
    searches = {"web_search_requests": 2, "web_fetch_requests": 1}
    plain = MessageUsage(**counts, server_tool_use=searches, service_tier="standard", speed="fast")
    passes = [{"type": "compaction", **counts}, {"type": "message", "model": CLAUDE, **counts}]

    assert to_builtins(usage({"model": CLAUDE, **plain.model_dump()})) == {
        "model": CLAUDE,
        "input": 900,
        "cached": 600,
        "cache_write": 200,
        "cache_write_1h": 150,
        "output": 80,
        "web_searches": 2,
        "service_tier": "fast",
    }
    compacted = BetaUsage(**counts, iterations=passes).model_dump()
    assert price({"model": CLAUDE, **compacted}) == 2 * price({"model": CLAUDE, **counts})


def test_an_interaction_with_gemini_counts_its_searches_and_modalities():
    sent = {
        "total_input_tokens": 900,
        "total_cached_tokens": 100,
        "input_tokens_by_modality": [
            {"modality": "audio", "tokens": 500},
            {"modality": "text", "tokens": 400},
        ],
        "cached_tokens_by_modality": [{"modality": "audio", "tokens": 100}],
        "grounding_tool_count": [{"type": "google_search", "count": 3}, {"type": "retrieval", "count": 1}],
    }
    expected = Usage(model="m", input=900, cached=100, audio_input=400, web_searches=3)
    assert usage({"model": "m", **sent}) == expected


def test_cohere_is_charged_its_billed_units():
    billed = {"billed_units": {"input_tokens": 12.0, "output_tokens": 5.0}, "tokens": {"input_tokens": 210}}
    assert usage({"model": "command-r", **billed}) == Usage(model="command-r", input=12, output=5)


@pytest.mark.parametrize(
    "counts",
    [
        {"input": 1000, "cache_write": 1000, "cache_write_1h": 1000},
        {"inputTokens": 0, "outputTokens": 0, "cacheWriteInputTokens": 1000}
        | {"cacheDetails": [{"ttl": "1h", "inputTokens": 1000}]},
        {"input_tokens": 1000, "output_tokens": 0}
        | {"input_token_details": {"cache_creation": 0, "ephemeral_1h_input_tokens": 1000}},
        {"input_tokens": 1000, "output_tokens": 0, "cache_write_tokens": 1000, "cache_write_1h_tokens": 1000},
    ],
    ids=["own", "bedrock", "langchain", "pydantic ai"],
)
def test_a_cache_write_for_an_hour_costs_twice_the_input(counts):
    assert price({"model": CLAUDE, **counts}) == 2 * price({"model": CLAUDE, "input": 1000})


@pytest.mark.parametrize(
    ("model", "said", "context"),
    [
        ("gpt-5", {"service_tier": "priority"}, {"service_tier": "priority"}),
        ("gpt-5", {"service_tier": "flex"}, {"service_tier": "flex"}),
        ("gpt-5", {"serviceTier": {"type": "flex"}}, {"service_tier": "flex"}),
        ("gpt-5", {"input_token_details": {"priority": 1000}}, {"service_tier": "priority"}),
        ("gemini-4-argon", {"trafficType": "ON_DEMAND_FLEX"}, {"service_tier": "flex"}),
        (CLAUDE, {"service_tier": "batch", "speed": "standard"}, {"processing": "batch"}),
        ("claude-opus-4-8", {"service_tier": "standard", "speed": "fast"}, {"speed": "fast"}),
    ],
)
def test_a_service_tier_has_its_own_price(model, said, context):
    counts = {"input_tokens": 1000, "output_tokens": 100}
    cost = price({"model": model, **counts, **said})
    assert cost == library_price(model, context, **counts) != library_price(model, **counts)


def test_a_tier_that_the_table_lacks_costs_its_usual_multiple():
    def factor(model, tier):
        return price({"model": model, "input": 1000, "service_tier": tier}) / price(
            {"model": model, "input": 1000}
        )

    assert [factor("command-r", tier) for tier in ("priority", "flex", "batch", "auto")] == [2, 1, 0.5, 1]
    assert factor(CLAUDE, "priority") == 1


def test_audio_images_and_searches_have_their_own_prices():
    spoken = {
        "prompt_tokens": 1000,
        "prompt_tokens_details": {"audio_tokens": 700},
        "completion_tokens": 100,
        "completion_tokens_details": {"audio_tokens": 90},
    }
    assert price({"model": "gpt-audio", **spoken}) == library_price(
        "gpt-audio", input_tokens=1000, input_audio_tokens=700, output_tokens=100, output_audio_tokens=90
    )
    drawn = {"candidatesTokensDetails": [{"modality": "IMAGE", "tokenCount": 1000}], "totalTokenCount": 1000}
    assert price({"model": "gemini-2.5-flash-image", "promptTokenCount": 0, **drawn}) == Decimal("0.03")
    assert price({"model": "whisper-1", "type": "duration", "seconds": 59.5}) == Decimal("0.006")
    assert price({"model": "gpt-5", "input": 0, "web_searches": 3, "file_searches": 2}) == Decimal("0.035")


@pytest.mark.parametrize(
    "stated",
    [
        {"cost": 0.04, "cost_details": {"upstream_inference_cost": 0.04}},
        {"cost": 0.002, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.038}},
        {"cost": {"input_tokens_cost": 0.01, "total_cost": 0.04}},
        {"cost_in_usd_ticks": 400_000_000},
        {"estimated_cost": 0.04},
    ],
    ids=["openrouter", "own key", "perplexity", "xai", "deepinfra"],
)
def test_a_sellers_stated_cost_wins_over_the_list_price(stated):
    assert price({"model": "gpt-4o", "prompt_tokens": 9, "completion_tokens": 9, **stated}) == Decimal("0.04")


@pytest.mark.parametrize("junk", ["n/a", -1, [1], {"a": []}, [{"input_tokens": "x"}], True, float("nan")])
def test_a_malformed_extra_does_not_lose_the_tokens(junk):
    plain = {"model": CLAUDE, "input_tokens": 900, "output_tokens": 80}
    names = ("cost", "service_tier", "iterations", "web_searches", "input_token_details", "cache_read_tokens")
    for name in names:
        assert price({**plain, name: junk}) == price(plain)


def test_each_of_anthropics_iterations_is_priced_by_its_own_model_and_length():
    answer = {"input_tokens": 150_000, "output_tokens": 10}
    advice = {"input_tokens": 2000, "output_tokens": 500}
    iterations = [
        {"type": "compaction", **answer},
        {"type": "advisor_message", "model": "claude-opus-4-5", **advice},
        {"type": "message", **answer},
    ]
    expected = 2 * library_price(CLAUDE, **answer) + library_price("claude-opus-4-5", **advice)
    for listed in (iterations, iterations[:2]):
        value = {
            "model": CLAUDE,
            **answer,
            "iterations": listed,
            "server_tool_use": {"web_search_requests": 1},
        }
        assert (usage(value).input, price(value)) == (302_000, expected + Decimal("0.01"))
        assert usage(json.decode(json.encode(usage(value)))) == usage(value)  # our own form reads back


def test_any_number_of_iterations_is_counted_in_bounded_room():
    one = {"input_tokens": 5, "output_tokens": 1}
    read = usage({"model": CLAUDE, **one, "iterations": [one] * 1000})
    assert (read.input, read.output, len(read.iterations)) == (5000, 1000, MAX_ITERATIONS)


def test_a_call_is_priced_at_the_rates_of_its_own_time():
    long = Usage(model="claude-opus-4-6", input=10**6)
    assert [list_price(long, at) for at in (NOW - 280 * clock.DAY, NOW)] == [10, 5]


def test_a_model_that_is_listed_as_free_costs_nothing():
    assert price({"model": "openrouter/google/gemma-3-4b-it:free", "input": 1000}) == 0


def test_an_embedding_has_no_output():
    parsed = usage({"model": "text-embedding-3-small", "prompt_tokens": 10**6, "total_tokens": 10**6})
    assert parsed.output == 0
    assert 0 < list_price(parsed, NOW) < 1


@pytest.mark.parametrize(
    ("value", "field"),
    [
        ({"model": "m", "input": 5, "ouput": 9}, "usage.ouput"),
        ({"model": "m", "prompt_tokens": 5, "completion_tokns": 9}, "usage.completion_tokns"),
        ({"model": "m", "input": 5, "output_tokens": 9}, "usage.output_tokens"),
        ({"model": "m", "total_tokens": 5}, "usage.total_tokens"),
        ({"model": "m", "input": 5, "cached": 6}, "usage.cached"),
        ({"model": "m", "input": -5}, "usage.input"),
        ({"model": "m", "prompt_tokens": 5, "prompt_tokens_details": 3}, "usage.prompt_tokens_details"),
        ({"model": "m", "promptTokenCount": 5, "candidateTokenCount": 9}, "usage.candidateTokenCount"),
        ({"model": "m", "inputTokens": 5, "outputTokens": "many"}, "usage.outputTokens"),
        ({"model": "m"}, "usage"),
        ({"input": 5}, "usage.model"),
        (12, "usage"),
    ],
)
def test_usage_that_would_hide_tokens_is_refused(value, field):
    with pytest.raises(Invalid) as caught:
        usage(value)
    assert caught.value.field == field


def test_usage_needs_no_model_beside_a_cost():
    assert usage({"input": 5}, cost=1).input == 5
