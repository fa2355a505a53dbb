"""The quantities in an ask or a report."""

from decimal import Decimal

from msgspec import Struct

from breaker.engine.pricing.prices import Usage


class Figures(Struct, omit_defaults=True, gc=False):
    """The quantities that an agent gave. None means that it left one out."""

    cost: Decimal | None = None
    tokens: int | None = None
    amounts: dict[str, Decimal] = {}
    usage: Usage | None = None

    @property
    def empty(self) -> bool:
        return self.cost is None and self.tokens is None and self.usage is None and not self.amounts
