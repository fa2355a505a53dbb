"""The one reader of usage: it takes our own form, or a provider's or framework's as it was sent."""

from contextlib import suppress
from decimal import Decimal

from breaker.engine.errors import Invalid
from breaker.engine.pricing.fields import Fields, detail, number, objects, refuse_unknown
from breaker.engine.pricing.list_prices import is_listed
from breaker.engine.pricing.prices import Usage
from breaker.engine.pricing.shapes import OWN_COUNTS, SHAPES, read_own
from breaker.engine.quantities import exact
from breaker.engine.values import is_absent, parse_name

UNNAMED_MODEL = "unknown"
MAX_ITERATIONS = 32  # that are priced one by one; the rest are priced together
TICKS_A_DOLLAR = 10**10  # xAI's unit of cost

_TIERS = frozenset({"priority", "flex", "batch", "fast", "ultrafast"})
_TIER_FIELDS = ("speed", "service_tier", "serviceTier", "traffic_type", "trafficType")
_IN_ANY_SHAPE = frozenset(
    {"model", "estimated", "iterations", "web_searches", "file_searches", *_TIER_FIELDS}
    | {"cost", "cost_details", "is_byok", "cost_in_usd_ticks", "estimated_cost"}
)
_OWN_FIELDS = _IN_ANY_SHAPE.union(OWN_COUNTS)
_OWN_TOTALS = frozenset({"input", "cached", "cache_write", "output"})
_PLAIN_FIELDS = _OWN_TOTALS | {"model"}
_TOKEN_COUNTS = tuple(name for name in OWN_COUNTS if name != "audio_seconds")
_LEFT_OUT_OF_TOTALS = ("compaction", "advisor_message")  # types of Anthropic's iterations


def parse_usage(value: object, *, priced: bool = False) -> Usage | None:
    """`priced` says that a cost came with it, so that it need not name its model."""
    if is_absent(value) or value == {}:
        return None
    if not isinstance(value, dict):
        raise Invalid("usage must be a JSON object.", field="usage")
    fields = _present(value)
    usage = _counts(fields)
    model = parse_name(fields.get("model"), "usage.model")
    usage.model = model or UNNAMED_MODEL
    if not fields.keys() <= _PLAIN_FIELDS:
        _add_charges(usage, fields)
        if entries := objects(fields, "iterations") or objects(fields, "request_usage_entries"):
            _add_iterations(usage, entries)
    if model is None and usage.cost is None and not priced:
        raise Invalid("usage.model is required to price the tokens.", field="usage.model")
    for part in usage.iterations or (usage,):
        is_listed(part.model)  # a first look-up is slow, and pricing happens under the fleet's lock
    return usage


def _present(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if not is_absent(value)}


def _counts(fields: Fields) -> Usage:
    usage = _read_shape(fields)
    fresh = usage.input - usage.cached - usage.cache_write
    if fresh < 0:
        raise Invalid("usage has more cached tokens than input, which includes them.", field="usage.cached")
    usage.cache_write_1h = min(usage.cache_write_1h, usage.cache_write)
    if usage.audio_input or usage.image_input or usage.audio_output or usage.image_output:
        usage.audio_input = min(usage.audio_input, fresh)
        usage.image_input = min(usage.image_input, fresh - usage.audio_input)
        usage.audio_output = min(usage.audio_output, usage.output)
        usage.image_output = min(usage.image_output, usage.output - usage.audio_output)
    return usage


def _read_shape(fields: Fields) -> Usage:
    names = fields.keys()
    if names.isdisjoint(_OWN_TOTALS):
        for shape in SHAPES:
            if not names.isdisjoint(shape.counts):
                # Providers add fields as they please. One is suspect only where a count is missing.
                if not all(name in fields for name in shape.counts):
                    refuse_unknown(fields, _IN_ANY_SHAPE.union(shape.counts, shape.others))
                return shape.read(fields)
    refuse_unknown(fields, _OWN_FIELDS)
    if names.isdisjoint(OWN_COUNTS) and _stated_cost(fields) is None:
        raise Invalid('usage must count tokens, as "input" and "output".', field="usage")
    return read_own(fields)


def _add_charges(usage: Usage, fields: Fields) -> None:
    """What any shape may hold beside its tokens."""
    usage.web_searches = (
        detail(fields, "web_searches")
        or usage.web_searches
        or detail(fields, "server_tool_use", "web_search_requests")
    )
    usage.file_searches = detail(fields, "file_searches")
    usage.service_tier = _tier(fields) or usage.service_tier
    usage.cost = _stated_cost(fields)
    usage.estimated = fields.get("estimated") is True


def _tier(fields: Fields) -> str | None:
    for name in _TIER_FIELDS:
        value = fields.get(name)
        if isinstance(value, dict):  # Bedrock's
            value = value.get("type")
        # Gemini's are spelled like "ON_DEMAND_FLEX".
        if isinstance(value, str) and (tier := value.strip().lower().rpartition("_")[2]) in _TIERS:
            return tier
    return None


def _stated_cost(fields: Fields) -> Decimal | None:
    """As OpenRouter, Perplexity, DeepInfra and xAI state it."""
    for path in (("cost",), ("cost", "total_cost"), ("estimated_cost",)):
        if (cost := number(fields, *path)) is not None:
            if fields.get("is_byok") is not True:
                return cost
            # With the customer's own key, the cost is OpenRouter's fee, and the provider bills the rest.
            upstream = number(fields, "cost_details", "upstream_inference_cost")
            return None if upstream is None else exact(cost + upstream)
    ticks = number(fields, "cost_in_usd_ticks")
    return None if ticks is None else exact(ticks / TICKS_A_DOLLAR)


def _add_iterations(usage: Usage, entries: list[Fields]) -> None:
    """Split a call into the requests that it made. Each has its own model and its own long-prompt rate."""
    main: list[Usage] = []
    extra: list[Usage] = []
    for entry in entries:
        with suppress(Invalid):
            part = _counts(_present(entry))
            part.model = parse_name(entry.get("model"), "usage.model") or usage.model
            (extra if entry.get("type") in _LEFT_OUT_OF_TOTALS else main).append(part)
    listed = _total(main, usage.model)
    if not main or listed.input < usage.input or listed.output < usage.output:
        main = [_total([usage], usage.model)]
    parts = extra + main
    if len(parts) > MAX_ITERATIONS:
        parts[MAX_ITERATIONS - 1 :] = [_total(parts[MAX_ITERATIONS - 1 :], usage.model)]
    total = _total(parts, usage.model)
    for name in _TOKEN_COUNTS:
        setattr(usage, name, getattr(total, name))
    if len(parts) == 1 and parts[0].model == usage.model:
        return
    for part in parts:
        part.service_tier, part.web_searches = usage.service_tier, 0
    parts[-1].web_searches, parts[-1].file_searches = usage.web_searches, usage.file_searches
    usage.iterations = tuple(parts)


def _total(parts: list[Usage], model: str) -> Usage:
    total = Usage(model=model)
    for name in _TOKEN_COUNTS:
        setattr(total, name, sum(getattr(part, name) for part in parts))
    return total
