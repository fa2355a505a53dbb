"""What every signal has. A new one overrides the hooks that it needs and joins the table in `__init__`."""

import json
from collections.abc import Callable
from datetime import tzinfo
from decimal import Decimal
from functools import lru_cache
from hashlib import blake2b
from typing import ClassVar, Literal, Self, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from breaker.engine.clock import NEVER, Instant
from breaker.engine.quantities import Quantity, Unit
from breaker.engine.rules.rule import Rule
from breaker.engine.sentences import who
from breaker.engine.signals.step import Step
from breaker.engine.state.actions import Action, Call
from breaker.engine.state.meters import Mark, Meter
from breaker.engine.state.trips import ScoredStep

Family: TypeAlias = Literal["errors", "spend", "volume", "loops", "anomalies"]
Series: TypeAlias = tuple[tuple[Instant, Quantity], ...]

Hook: TypeAlias = Literal["on_ask", "on_report", "on_anomaly", "on_run_tripped", "on_false_alarm"]

NEAR = Decimal("0.8")


class Signal:
    """One thing that a policy counts, with the rules that limit it.

    A hook counts on the meter and returns the reading to judge, or None if it has nothing to say.
    """

    family: ClassVar[Family]
    nouns: tuple[str, str]  # singular and plural, to complete "12 … in 5 minutes"
    unit = Unit.COUNT
    options: ClassVar[frozenset[str]] = frozenset()  # the keys that only this signal's rules take
    windows: ClassVar[frozenset[str]] = frozenset({"forever", "sliding", "day", "month"})
    matches_errors: ClassVar[bool] = False  # its filters may name `error`, and it asks `counts` at a report
    learns: ClassVar[bool] = False  # its marks are knowledge, not counts, and outlive a restart

    def __init__(self, rule: Rule, zone: tzinfo) -> None:
        self.rule = rule  # the first; all of them agree on everything in `key`
        self.name = rule.signal
        self.per = self.marks_per = rule.per
        self.window = rule.window
        self.zone = zone
        self.key = _key(rule, zone)
        self.slot = ""
        self.rules: list[Rule] = []
        self.ignore_below: Decimal = Decimal("Infinity")  # under this, no rule has anything to say
        self.covers_all = rule.match is None and rule.unless is None  # spares most calls of `covers`
        match = rule.match.compile(zone) if rule.match else None
        unless = rule.unless.compile(zone) if rule.unless else None
        # An ask has no error yet, so `covers` takes a condition on the error to go either way.
        self._match_error, self._match = None, match
        self._unless_error, self._unless = None, unless
        if rule.match and "error" in rule.match.patterns:
            self._match_error, self._match = match, rule.match.without("error").compile(zone)
        if rule.unless and "error" in rule.unless.patterns:
            self._unless_error, self._unless = unless, None

    def __reduce__(self) -> tuple[type[Self], tuple[Rule, tzinfo]]:
        """A warning carries its signal to the process that words it, which needs only the first rule."""
        return type(self), (self.rule, self.zone)

    def add_rule(self, rule: Rule) -> None:
        self.rules.append(rule)
        self.ignore_below = min(self.ignore_below, rule.limit * NEAR)

    @classmethod
    def is_judged_at_ask(cls) -> bool:
        return cls.implements("on_ask")

    @classmethod
    def implements(cls, hook: str) -> bool:
        return getattr(cls, hook) is not getattr(Signal, hook)

    hears = implements  # its name in 1.0

    def covers(self, action: Action) -> bool:
        if self._match is not None and not self._match(action):
            return False
        return self._unless is None or not self._unless(action)

    def counts(self, action: Action) -> bool:
        """Whether a reported action that it covers also meets the conditions on the error."""
        if self._match_error is not None and not self._match_error(action):
            return False
        return self._unless_error is None or not self._unless_error(action)

    def covers_until(self, action: Action) -> Instant:
        """When its hours and days next leave out an action like this one."""
        return next((at for at in self.turns(action.at) if not self.covers(replace(action, at=at))), NEVER)

    def turns(self, after: Instant) -> list[Instant]:
        """The moments of the coming week at which its hours or days may begin or end, in order."""
        filters = filter(None, (self.rule.match, self.rule.unless))
        return sorted(at for one in filters for at in one.turns(after, self.zone))

    def on_ask(self, meter: Meter, step: Step) -> Quantity | None:
        """An action is about to be let through, or was reported without asking."""
        return None

    def on_report(self, meter: Meter, step: Step) -> Quantity | None:
        return None

    def on_anomaly(self, meter: Meter, step: Step) -> Quantity | None:
        return None

    def on_run_tripped(self, meter: Meter, step: Step) -> Quantity | None:
        return None

    def on_false_alarm(self, meter: Meter, step: Step) -> Quantity | None:
        """A person has said that the trip of this action's run was a false alarm."""
        return None

    def item(self, call: Call) -> str | None:
        """What `mark` remembers this call by."""
        return None

    def mark_key(self, call: Call, subjects: dict[str, str]) -> str | None:
        item = self.item(call)
        if item is None or self.per not in subjects:
            return None
        return _digest(f"{self.slot}\n{subjects[self.marks_per]}\n{item}")

    def mark(self, step: Step) -> Mark | None:
        """What is remembered of this action's item, unless that has lapsed or was restarted."""
        key = self.mark_key(step.action, step.subjects)
        mark = step.editor.mark(key) if key else None
        if mark is None or mark.keep_until <= step.now:
            return None
        if not self.learns and mark.at <= step.rows[self.per].restarted_at:
            return None
        return mark

    def edit_mark(self, step: Step, keep_until: Instant) -> Mark:
        """Remember this action's item. A `keep_until` that has passed forgets it."""
        key = self.mark_key(step.action, step.subjects)
        if key is None:
            raise ValueError(f"{self.name} has no item for this action.")
        stored = self.mark(step)
        mark = replace(stored) if stored else Mark(subject=step.subjects[self.marks_per])
        mark.at = max(mark.at, step.at)
        mark.keep_until = keep_until
        step.editor.writes.marks[key] = mark
        return mark

    def add(self, meter: Meter, step: Step, amount: Quantity = 1) -> Quantity:
        meter.tally = meter.tally.plus(amount, self.window, step.at, step.now)
        return meter.tally.sum

    def read(self, meter: Meter, now: Instant) -> Quantity:
        return meter.tally.total(self.window, now)

    def has_enough(self, rule: Rule, meter: Meter, now: Instant) -> bool:
        """Whether there is enough to judge by."""
        return True

    def restart(self, meter: Meter, now: Instant) -> Meter | None:
        """What is left of the meter after a probe or a re-authorization."""
        return None

    def clears_at(self, meter: Meter, observed: Quantity, limit: Quantity, now: Instant) -> Instant:
        """When an ask that a cap refused could pass. `meter` does not count that ask."""
        return meter.tally.sheds(observed - limit, self.window, now)

    def tell(self, subject: str, meter: Meter, observed: Quantity, limit: Quantity, action: Action) -> str:
        """What happened, as a sentence without its end. The console, messages and refusals all show it."""
        over = f"over the limit of {self.unit.show(limit)}" if limit else "and none is allowed"
        return f"{who(subject)} {self.explain(meter, observed, action)}, {over}"

    def explain(self, meter: Meter, observed: Quantity, action: Action) -> str:
        """What the subject did, from the verb on: "had 12 anomalies in 5 minutes"."""
        return f"had {self.counted(observed)}{self.within}"

    def counted(self, observed: Quantity) -> str:
        return f"{self.unit.show(observed)} {self.nouns[observed != 1]}"

    @property
    def within(self) -> str:
        """The window, with a space before it, or nothing if it has no end."""
        return "" if self.window.kind == "forever" else f" {self.window.phrase}"

    def series(self, meter: Meter, now: Instant) -> Series:
        """The reading as it built up through the window, for a chart."""
        points = []
        total: Quantity = 0
        for bucket, value in meter.tally.live(self.window, now):
            total += value
            points.append((self.window.starts(bucket), total))
        return tuple(points) if self.window.kind == "sliding" else ()

    def scored_steps(self, meter: Meter, now: Instant) -> tuple[ScoredStep, ...]:
        """The steps behind a reading that is a score."""
        return ()


class Level(Signal):
    """A signal that reads one value off each action, and sums nothing."""

    windows = frozenset({"forever", "action"})

    def read(self, meter: Meter, now: Instant) -> Quantity:
        return meter.latest or 0

    def clears_at(self, meter: Meter, observed: Quantity, limit: Quantity, now: Instant) -> Instant:
        return NEVER


class Listener(Struct, frozen=True):
    """A signal's hook, with what a judge needs to call it. Python reads one class faster than many."""

    signal: Signal
    per: str
    slot: str
    ignore_below: Decimal
    covers: Callable[[Action], bool] | None  # None if it covers all
    hook: Callable[[Meter, Step], Quantity | None]

    @classmethod
    def of(cls, signal: Signal, hook: Hook) -> Self:
        covers = None if signal.covers_all else signal.covers
        return cls(signal, signal.per, signal.slot, signal.ignore_below, covers, getattr(signal, hook))


@lru_cache(maxsize=2048)  # a key is wanted by the prefetch, the ask and the report
def _digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=16).hexdigest()


def _key(rule: Rule, zone: tzinfo) -> str:
    """What is counted, leaving out the name, limit and effect. Stored: it must never change."""
    filters = [one.key(zone) if one else None for one in (rule.match, rule.unless)]
    parts = [rule.signal, rule.per, rule.window.key, filters, sorted(rule.outcomes), rule.of]
    parts += ["share"] * rule.share + ["parallel once"] * (rule.parallel == "once")
    return blake2b(json.dumps(parts).encode(), digest_size=8).hexdigest()
