"""Prices a report's usage with Breaker, and with the price library alone."""

from datetime import UTC, datetime

import genai_prices

from breaker.engine import clock
from breaker.engine.parsing import parse_report
from breaker.engine.policy.model import Policy

CLAUDE = "claude-sonnet-4-5"
MOMENT = datetime(2026, 12, 1, 12, tzinfo=UTC)
NOW = clock.from_datetime(MOMENT)


def usage(value, **fields):
    return parse_report({"id": "p", "usage": value, **fields}).figures.usage


def price(value):
    cost, is_fallback = Policy().price(usage(value), NOW)
    return None if is_fallback else cost


def library_price(model, context=None, **counts):
    return genai_prices.calc_price(
        genai_prices.Usage(**counts), model, genai_request_timestamp=MOMENT, price_context=context
    ).total_price
