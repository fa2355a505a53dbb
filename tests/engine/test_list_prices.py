"""Finding a model in the table of list prices."""

import subprocess
import sys
from decimal import Decimal

import genai_prices
import pytest
from genai_prices.data import providers
from genai_prices.data_snapshot import get_snapshot

from breaker.engine.pricing import catalogue
from breaker.engine.pricing.list_prices import list_price
from breaker.engine.pricing.prices import Usage
from tests.support.pricing import CLAUDE, MOMENT, NOW, library_price, price


@pytest.mark.parametrize(
    "model",
    ["GPT-4o", "openai/gpt-4o", "openai:gpt-4o", "azure/gpt-4o", "openrouter/openai/gpt-4o", "proxy/gpt-4o"],
)
def test_prefixes(model):
    assert price({"model": model, "input": 10**6}) == library_price("gpt-4o", input_tokens=10**6)


def test_a_bedrock_id_is_known():
    assert price({"model": "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "input": 1}) > 0


@pytest.mark.parametrize("model", ["made-up-9000", "openai/made-up", "whisper-1", "/", "a/" * 99])
def test_a_model_with_no_price_for_tokens_is_not_free(model):
    assert price({"model": model, "input": 1000}) is None


@pytest.mark.parametrize("size", [1000, 900_000])
def test_every_listed_model_costs_what_the_library_says(size):
    tokens = {"input": size, "cached": 300, "cache_write": 200, "output": 70}
    counts = genai_prices.Usage(
        input_tokens=size, cache_read_tokens=300, cache_write_tokens=200, output_tokens=70
    )
    priced = 0
    for provider in providers:
        for name in (model.id for model in provider.models[:150]):
            listing = provider.find_model(name, all_providers=providers)
            cost = listing and list_price(Usage(model=f"{provider.id}/{name}", **tokens), NOW)
            if cost:
                expected = listing.calc_price(counts, provider, genai_request_timestamp=MOMENT).total_price
                assert abs(cost - expected) <= Decimal("1e-9"), (provider.id, name)
                priced += 1
    assert priced > 1000


def test_new_names_do_not_grow_memory():
    def remembered_by_library():
        return sum(len(value) for value in vars(get_snapshot()).values() if isinstance(value, dict | set))

    before = remembered_by_library()
    for number in range(catalogue.REMEMBERED_NAMES + 100):
        price({"model": f"{CLAUDE}-{number}" if number % 2 else f"mine-{number}", "input": 1})
    assert catalogue.find_model.cache_info().currsize == catalogue.REMEMBERED_NAMES
    assert remembered_by_library() == before


def test_the_table_loads_only_when_needed_and_opens_no_socket():
    script = """
import sys
from breaker.engine.parsing import parse_report, warm_prices
from breaker.engine.pricing.list_prices import list_price
assert "genai_prices" not in sys.modules
events = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and events.append(event))
warm_prices()
assert "genai_prices" in sys.modules
assert list_price(parse_report({"id": 1, "usage": {"model": "gpt-4o", "input": 1}}).figures.usage, 0)
assert not events
"""
    subprocess.run([sys.executable, "-c", script], check=True)
