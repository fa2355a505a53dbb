"""A subject's row: its breaker, its meters, and the little history that pages show."""

from decimal import Decimal

from msgspec import Struct

from breaker.engine.clock import HOUR, MINUTE, Instant
from breaker.engine.meters import Meter
from breaker.engine.quantities import ZERO

RECENT_ACTIONS = 20

# The width of a chart's bars, by kind of subject. Every time zone's day starts on a quarter hour.
PULSE_WIDTHS = {"fleet": 15 * MINUTE, "agent": HOUR}
PULSE_LENGTH = 26 * HOUR


class Totals(Struct, frozen=True, array_like=True, gc=False):
    """Figures for pages to show. No decision depends on them."""

    actions: int = 0
    errors: int = 0
    spend: Decimal = ZERO


NOTHING = Totals()


class Subject(Struct, kw_only=True, omit_defaults=True, gc=False):
    """Assign to its fields; of their values only `meters` is copied by a draft and may be changed."""

    first_at: Instant
    seen_at: Instant = 0
    trip: str | None = None  # the breaker is closed if there is none
    restarted_at: Instant = -1  # the latest probe or re-authorization
    policy_version: int = 0
    meters: dict[str, Meter] = {}  # by slot
    warned: dict[str, Instant] = {}  # when each rule in a `would_trip` episode last fired
    near_at: Instant | None = None  # about when a meter was last close to its limit
    recent: tuple[Instant, ...] = ()  # action numbers
    totals: Totals = NOTHING
    pulse: dict[Instant, Totals] = {}  # by the start of each bar

    def add_to_pulse(self, width: int, at: Instant, actions: int, errors: int, spend: Decimal) -> None:
        if at < self.seen_at - PULSE_LENGTH:
            return
        start = at - at % width
        if start in self.pulse:
            pulse = self.pulse.copy()
        else:
            pulse = {bar: totals for bar, totals in self.pulse.items() if bar >= start - PULSE_LENGTH}
        old = pulse.get(start, NOTHING)
        pulse[start] = Totals(old.actions + actions, old.errors + errors, old.spend + spend)
        self.pulse = pulse
