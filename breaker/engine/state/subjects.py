"""A subject's row: its breaker, its meters, and the little history that pages show."""

from collections.abc import Mapping

from msgspec import Raw, Struct, field, json

from breaker.engine.clock import Instant
from breaker.engine.state.meters import NO_ENTRIES, Meter
from breaker.engine.state.totals import BAR_WIDTHS, NO_CHART, NOTHING, Chart, Totals
from breaker.engine.state.trips import Trip
from breaker.engine.state.waits import Wait

RECENT_ACTIONS = 20

_RECENT_BYTES = (RECENT_ACTIONS - 1) * 17  # 16 digits and a comma, until the year 2286
_NO_NUMBERS = Raw(b"[]")
_decode_numbers = json.Decoder(tuple[Instant, ...]).decode


class Subject(Struct, kw_only=True, omit_defaults=True, gc=False):
    """Assign to its fields; of their values only `meters` is copied by a draft and may be changed."""

    first_at: Instant
    seen_at: Instant = 0
    trip: str | None = None  # the breaker is closed if there is none
    restarted_at: Instant = -1  # the latest probe or re-authorization
    policy_version: int = 0
    meters: dict[str, Meter] = {}  # by slot
    warned: Mapping[str, Instant] = NO_ENTRIES  # when each rule in a `would_trip` episode last fired
    episodes: Mapping[str, tuple[Instant, int]] = NO_ENTRIES  # when each rule last began one, and how many
    deferred: Trip | None = None  # a rule fired during another stop: this opens at the next action after it
    recorded_while_stopped: tuple[Instant, int] | None = None  # since when, and how many: see `floods`
    budget_warnings: Mapping[str, tuple[Instant, int]] = NO_ENTRIES  # the fleet's: since when, and how many
    waits: tuple[Wait, ...] = ()  # when it was stopped; of a run, also when its other subjects were
    held: Wait | None = None  # a run's wait for a hold, to the latest time at which that can end
    asked_at: Instant = 0  # how far a run's `waits` have been gathered
    holds_waiting: int = 0
    holds_until: Instant = 0  # no hold on an action of its own matters after this
    counted: Mapping[str, Instant] = NO_ENTRIES  # when each share of tripped runs last counted this run
    near_at: Instant | None = None  # about when a meter was last close to its limit
    recent_json: Raw = field(default=_NO_NUMBERS, name="recent")  # left as JSON: decisions only add to it
    agent: str = ""  # of a run: the one that began its latest action
    totals: Totals = NOTHING
    chart: Chart = field(default=NO_CHART, name="pulse")

    @property
    def recent(self) -> tuple[Instant, ...]:
        """The numbers of its latest actions, oldest first."""
        return _decode_numbers(self.recent_json)[-RECENT_ACTIONS:]

    def add_to_recent(self, number: Instant) -> None:
        kept = bytes(self.recent_json)[1:-1]
        while len(kept) > _RECENT_BYTES:
            kept = kept[kept.index(b",") + 1 :]
        self.recent_json = Raw(b"[%b,%d]" % (kept, number) if kept else b"[%d]" % number)

    def bars(self) -> dict[Instant, Totals]:
        """Its last day, by the start of each bar. Only the kinds in `BAR_WIDTHS` have any."""
        return self.chart.bars(self.totals)

    def add_to_totals(self, kind: str, at: Instant, added: Totals) -> None:
        if kind in BAR_WIDTHS and not self.chart.starts <= at < self.chart.ends:
            self.chart = self.chart.plus(added, at, BAR_WIDTHS[kind], self.totals)
        had = self.totals  # added in place of `+`, which would be a call for each subject of each decision
        self.totals = Totals(had.actions + added.actions, had.errors + added.errors, had.spend + added.spend)
