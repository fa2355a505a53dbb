"""What a model call used, and the prices that a policy can set for it."""

from decimal import Decimal

from msgspec import Struct

from breaker.engine.quantities import exact

MILLION = 1_000_000


class Usage(Struct, kw_only=True, omit_defaults=True, gc=False):
    """Everything that a model call is billed for. It is stored with the action."""

    model: str = ""
    input: int = 0  # includes `cached`, `cache_write`, `audio_input` and `image_input`, which do not overlap
    cached: int = 0
    cache_write: int = 0  # includes `cache_write_1h`
    cache_write_1h: int = 0
    audio_input: int = 0
    image_input: int = 0
    output: int = 0  # includes reasoning, `audio_output` and `image_output`
    audio_output: int = 0
    image_output: int = 0
    audio_seconds: int = 0
    web_searches: int = 0
    file_searches: int = 0
    service_tier: str | None = None  # None for the standard one
    iterations: tuple["Usage", ...] = ()  # requests that are priced one by one; their tokens add up to these
    cost: Decimal | None = None  # as the seller stated it
    estimated: bool = False  # the counts are the sender's guess
    list_price: Decimal | None = None  # a Python caller's own look-up, in place of the built-in table's


class Price(Struct, frozen=True, kw_only=True):
    """USD per million tokens. Without a price of their own, cached tokens cost what input does."""

    input: Decimal
    output: Decimal
    cached: Decimal | None = None

    def of(self, usage: Usage) -> Decimal:
        cached = self.input if self.cached is None else self.cached
        fresh = usage.input - usage.cached
        return exact((fresh * self.input + usage.cached * cached + usage.output * self.output) / MILLION)


# Dearer than most models, so that a budget errs toward stopping early.
FALLBACK = Price(input=Decimal(10), output=Decimal(30))
