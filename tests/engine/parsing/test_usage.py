import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import genai_prices
import pytest
from genai_prices.data import providers
from genai_prices.data_snapshot import get_snapshot

from breaker.engine.errors import Invalid
from breaker.engine.parsing import parse_report
from breaker.engine.pricing import catalogue, list_prices
from breaker.engine.pricing.list_prices import Tokens, list_price

CLAUDE = "claude-sonnet-4-5"


def usage(value, **fields):
    return parse_report({"id": "p", "usage": value, **fields}).figures.usage


def library_price(model, **counts):
    return genai_prices.calc_price(genai_prices.Usage(**counts), model).total_price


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
    ],
    ids=["own", "chat", "responses", "anthropic", "deepseek", "proxy"],
)
def test_each_token_is_counted_once(counts):
    parsed = usage({"model": "gpt-4o", **counts})
    assert (parsed.input, parsed.cached, parsed.output) == (900, 600, 80)
    assert parsed.list_price == library_price(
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
    assert (parsed.input, parsed.cached, parsed.list_price) == (3100, 0, expected)
    written = usage({"model": CLAUDE, "input": 1000, "cache_write": 1000})
    assert written.list_price > usage({"model": CLAUDE, "input": 1000}).list_price


def test_an_embedding_has_no_output():
    parsed = usage({"model": "text-embedding-3-small", "prompt_tokens": 10**6, "total_tokens": 10**6})
    assert parsed.output == 0
    assert 0 < parsed.list_price < 1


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


@pytest.mark.parametrize(
    "model",
    ["GPT-4o", "openai/gpt-4o", "openai:gpt-4o", "azure/gpt-4o", "openrouter/openai/gpt-4o", "proxy/gpt-4o"],
)
def test_prefixes(model):
    assert usage({"model": model, "input": 10**6}).list_price == library_price("gpt-4o", input_tokens=10**6)


def test_a_bedrock_id_is_known():
    assert usage({"model": "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "input": 1}).list_price > 0


@pytest.mark.parametrize("model", ["made-up-9000", "openai/made-up", "whisper-1", "/", "a/" * 99])
def test_a_model_with_no_price_for_tokens_is_not_free(model):
    assert usage({"model": model, "input": 1000}).list_price is None


@pytest.mark.parametrize("size", [1000, 900_000])
def test_every_listed_model_costs_what_the_library_says(size, monkeypatch):
    moment = datetime.now(UTC)
    monkeypatch.setattr(list_prices, "datetime", type("Frozen", (), {"now": lambda _: moment}))
    tokens = Tokens(input=size, cached=300, written=200, output=70)
    counts = genai_prices.Usage(
        input_tokens=size, cache_read_tokens=300, cache_write_tokens=200, output_tokens=70
    )
    priced = 0
    for provider in providers:
        for name in (model.id for model in provider.models[:150]):
            listing = provider.find_model(name, all_providers=providers)
            price = listing and list_price(f"{provider.id}/{name}", tokens)
            if price:
                expected = listing.calc_price(counts, provider, genai_request_timestamp=moment).total_price
                assert abs(price - expected) <= Decimal("1e-9"), (provider.id, name)
                priced += 1
    assert priced > 1000


def test_new_names_do_not_grow_memory():
    def remembered_by_library():
        return sum(len(value) for value in vars(get_snapshot()).values() if isinstance(value, dict | set))

    before = remembered_by_library()
    for number in range(catalogue.REMEMBERED_NAMES + 100):
        list_price(f"{CLAUDE}-{number}" if number % 2 else f"mine-{number}", Tokens(input=1))
    assert catalogue.find_model.cache_info().currsize == catalogue.REMEMBERED_NAMES
    assert remembered_by_library() == before


def test_the_table_loads_only_when_needed_and_opens_no_socket():
    script = """
import sys
from breaker.engine.parsing import parse_report, warm_prices
assert "genai_prices" not in sys.modules
events = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and events.append(event))
warm_prices()
assert "genai_prices" in sys.modules
assert parse_report({"id": 1, "usage": {"model": "gpt-4o", "input": 1}}).figures.usage.list_price
assert not events
"""
    subprocess.run([sys.executable, "-c", script], check=True)
