"""A subject's totals, in all and through its last day. Pages show them; no decision depends on them."""

from decimal import Decimal

import msgspec

from breaker.engine.clock import HOUR, MINUTE, Instant
from breaker.engine.quantities import ZERO

# The width of a chart's bars, by kind of subject. Every time zone's day starts on a quarter hour.
BAR_WIDTHS = {"fleet": 15 * MINUTE, "agent": HOUR}
CHART_LENGTH = 26 * HOUR


class Totals(msgspec.Struct, frozen=True, array_like=True, gc=False):
    actions: int = 0
    errors: int = 0
    spend: Decimal = ZERO

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(self.actions + other.actions, self.errors + other.errors, self.spend + other.spend)

    def __sub__(self, other: "Totals") -> "Totals":
        return Totals(self.actions - other.actions, self.errors - other.errors, self.spend - other.spend)


NOTHING = Totals()

_decode = msgspec.json.Decoder(dict[Instant, Totals]).decode


class Chart(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A chart's bars. The latest is what the totals have gained since it began, so it fills by itself."""

    starts: Instant = 0
    ends: Instant = 0
    before: Totals = NOTHING
    earlier: msgspec.Raw = msgspec.Raw(b"{}")  # left as JSON, since few decisions touch it

    def bars(self, totals: Totals) -> dict[Instant, Totals]:
        """By the start of each."""
        return _decode(self.earlier) | {self.starts: totals - self.before} if self.ends else {}

    def plus(self, added: Totals, at: Instant, width: int, totals: Totals) -> "Chart":
        """With `added`, which `totals` does not hold yet, in the bar of `at`."""
        start = at - at % width
        latest = max(start, self.starts)
        bars = self.bars(totals)
        bars[start] = bars.get(start, NOTHING) + added
        earlier = {bar: value for bar, value in bars.items() if latest - CHART_LENGTH <= bar < latest}
        before = totals + added - bars[latest]
        return Chart(latest, latest + width, before, msgspec.Raw(msgspec.json.encode(earlier)))


NO_CHART = Chart()
