"""A subject's row: its breaker, its meters, and the little history that pages show."""

from msgspec import Struct

from breaker.engine.clock import Instant
from breaker.engine.meters import Meter
from breaker.engine.pulse import NO_PULSE, NOTHING, PULSE_WIDTHS, Pulse, Totals

RECENT_ACTIONS = 20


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
    pulse: Pulse = NO_PULSE

    def bars(self) -> dict[Instant, Totals]:
        """Its last day, by the start of each bar. Only the kinds in `PULSE_WIDTHS` have any."""
        return self.pulse.bars(self.totals)

    def add_to_totals(self, kind: str, at: Instant, added: Totals) -> None:
        if kind in PULSE_WIDTHS and not self.pulse.starts <= at < self.pulse.ends:
            self.pulse = self.pulse.plus(added, at, PULSE_WIDTHS[kind], self.totals)
        self.totals += added
