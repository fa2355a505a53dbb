"""What a model call costs at its provider's list prices.

genai-prices supplies the rates. Its own arithmetic would take longer than the rest of a decision. A test
compares the two for every listed model, which also checks each of the library's names that is used here.
"""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any

from breaker.engine.clock import Instant, to_datetime
from breaker.engine.pricing.prices import MILLION, Usage
from breaker.engine.quantities import ZERO, Quantity, exact

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

THOUSAND_WEB_SEARCHES = Decimal(10)  # what OpenAI and Anthropic ask, for a model that lists no rate
# The usual factors. Flex is left at the standard price, since some sellers give no discount for it.
UNLISTED_TIERS: dict[str, Quantity] = {"batch": Decimal("0.5"), "priority": 2, "fast": 2, "ultrafast": 2}
SECONDS_AN_HOUR = 3600

_TIER_KEYS = ("service_tier", "speed", "processing")  # the table files each tier under one of these

Rate = Callable[[str, Decimal], Decimal]  # by its name in the table, with a default


def warm_prices() -> None:
    """Load the table, which takes most of a second, so that no request has to."""
    _finder()


def is_listed(model: str) -> bool:
    """Whether the table knows the model. The answer is cached, so asking early makes pricing it quick."""
    return _finder()(model) is not None


def list_price(usage: Usage, at: Instant) -> Decimal | None:
    """At the rates of the time `at`. None if the table lacks the model, or a price for what it used."""
    listing = _finder()(usage.model)
    if listing is None:
        return None
    rates, factor = _rates(listing, usage.service_tier, to_datetime(at))

    def rate(name: str, default: Decimal) -> Decimal:
        """A long prompt may pass a threshold, whose rate then holds for all of the call's tokens."""
        listed = rates.get(name)
        if listed is None:
            return default
        if isinstance(listed, Decimal):
            return listed
        passed: list[Decimal] = [listed.base, *(one.price for one in listed.tiers if usage.input > one.start)]
        return passed[-1]

    uses = _uses(usage, rate)
    if rates.get("input_mtok") or rates.get("output_mtok"):
        return exact(_tokens(usage, rate) * factor + uses)
    if listing.id.endswith(":free"):
        return exact(uses)
    return exact(uses) if uses and not (usage.input or usage.output) else None


def _rates(listing: "ModelInfo", tier: str | None, moment: datetime) -> tuple[dict[str, Any], Quantity]:
    """The rates by name, and a factor for those of tokens if the table lacks the tier."""
    standard = vars(listing.get_prices(moment))
    if tier is None:
        return standard, 1
    rates = vars(listing.get_prices(moment, dict.fromkeys(_TIER_KEYS, tier)))
    is_prepaid = tier == "priority" and listing.id.startswith("claude")  # Anthropic sells it as capacity
    return rates, 1 if rates != standard or is_prepaid else UNLISTED_TIERS.get(tier, 1)


def _tokens(usage: Usage, rate: Rate) -> Decimal:
    """Every token at the plain rate, then the difference for each kind that has a rate of its own."""
    fresh, output = rate("input_mtok", ZERO), rate("output_mtok", ZERO)
    total = usage.input * fresh + usage.output * output
    for count, name, plain in (
        (usage.cached, "cache_read_mtok", fresh),
        (usage.cache_write, "cache_write_mtok", fresh),
        (usage.cache_write_1h, "cache_write_1h_mtok", rate("cache_write_mtok", fresh)),
        (usage.audio_input, "input_audio_mtok", fresh),
        (usage.image_input, "input_image_mtok", fresh),
        (usage.audio_output, "output_audio_mtok", output),
        (usage.image_output, "output_image_mtok", output),
    ):
        if count:
            total += count * (rate(name, plain) - plain)
    return total / MILLION


def _uses(usage: Usage, rate: Rate) -> Decimal:
    """The charges that are not for tokens."""
    total = rate("requests_kcount", ZERO) / 1000
    if usage.web_searches:
        total += usage.web_searches * rate("web_searches_kcount", THOUSAND_WEB_SEARCHES) / 1000
    if usage.file_searches:
        total += usage.file_searches * rate("storage_searches_kcount", ZERO) / 1000
    if usage.audio_seconds:
        total += usage.audio_seconds * rate("input_audio_hours", rate("audio_hours", ZERO)) / SECONDS_AN_HOUR
    return total


@cache
def _finder() -> "Callable[[str], ModelInfo | None]":
    from breaker.engine.pricing.catalogue import find_model

    return find_model
