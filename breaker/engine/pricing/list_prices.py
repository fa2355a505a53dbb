"""What a model call costs at its provider's list prices.

genai-prices supplies the rates. Its own arithmetic would take longer than the rest of a decision.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

from breaker.engine.pricing.prices import MILLION
from breaker.engine.quantities import ZERO, exact

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice


class Tokens(Struct, kw_only=True, gc=False):
    """Everything that a model call is billed for."""

    input: int = 0  # includes `cached` and `written`
    cached: int = 0
    written: int = 0  # to the cache; includes `written_for_an_hour`
    written_for_an_hour: int = 0
    output: int = 0
    searches: int = 0


def warm_prices() -> None:
    """Load the table, which takes most of a second, so that no request has to."""
    _finder()


def list_price(model: str, tokens: Tokens) -> Decimal | None:
    """None if the table does not know the model, or has no price for its tokens."""
    listing = _finder()(model)
    if listing is None:
        return None
    prices = listing.get_prices(datetime.now(UTC))
    fresh = _rate(prices, "input_mtok", tokens)
    output = _rate(prices, "output_mtok", tokens)
    if not (fresh or output):
        return None
    write = _rate(prices, "cache_write_mtok", tokens, fresh)
    per_million = (
        (tokens.input - tokens.cached - tokens.written) * fresh
        + tokens.cached * _rate(prices, "cache_read_mtok", tokens, fresh)
        + (tokens.written - tokens.written_for_an_hour) * write
        + tokens.written_for_an_hour * _rate(prices, "cache_write_1h_mtok", tokens, write)
        + tokens.output * output
    )
    per_thousand = _rate(prices, "requests_kcount", tokens)
    per_thousand += tokens.searches * _rate(prices, "web_searches_kcount", tokens)
    return exact(per_million / MILLION + per_thousand / 1000)


def _rate(prices: "ModelPrice", name: str, tokens: Tokens, default: Decimal = ZERO) -> Decimal:
    """A long prompt may pass a tier, whose rate then holds for all of the call's tokens."""
    rate = vars(prices).get(name)
    if rate is None:
        return default
    if isinstance(rate, Decimal):
        return rate
    passed: list[Decimal] = [rate.base, *(tier.price for tier in rate.tiers if tokens.input > tier.start)]
    return passed[-1]


@cache
def _finder() -> "Callable[[str], ModelInfo | None]":
    from breaker.engine.pricing.catalogue import find_model

    return find_model
