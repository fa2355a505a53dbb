"""A subject's row: its breaker, its meters, and the little history that pages show."""

from msgspec import Struct, field

from breaker.engine.clock import Instant
from breaker.engine.state.meters import Meter
from breaker.engine.state.totals import BAR_WIDTHS, NO_CHART, NOTHING, Chart, Totals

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
    chart: Chart = field(default=NO_CHART, name="pulse")

    def bars(self) -> dict[Instant, Totals]:
        """Its last day, by the start of each bar. Only the kinds in `BAR_WIDTHS` have any."""
        return self.chart.bars(self.totals)

    def add_to_totals(self, kind: str, at: Instant, added: Totals) -> None:
        if kind in BAR_WIDTHS and not self.chart.starts <= at < self.chart.ends:
            self.chart = self.chart.plus(added, at, BAR_WIDTHS[kind], self.totals)
        self.totals += added
