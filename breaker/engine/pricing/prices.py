"""What a model call costs."""

from decimal import Decimal

from msgspec import Struct

from breaker.engine.quantities import exact

MILLION = 1_000_000


class Usage(Struct, frozen=True, kw_only=True, gc=False):
    """A model call's tokens. `input` includes `cached`."""

    model: str
    input: int = 0
    cached: int = 0
    output: int = 0
    list_price: Decimal | None = None  # by the built-in table, looked up before the lock is taken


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
