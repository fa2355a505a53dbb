"""A fleet's policy, arranged for deciding quickly."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from decimal import Decimal
from functools import cached_property
from re import Pattern
from typing import Literal, NamedTuple, get_args
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from breaker.engine.clock import Instant
from breaker.engine.policy.tools import Tool, ToolIndex
from breaker.engine.pricing.list_prices import list_price
from breaker.engine.pricing.prices import FALLBACK, Price, Usage
from breaker.engine.quantities import ZERO, exact
from breaker.engine.rules.filters import Filter, Test, compile_globs
from breaker.engine.rules.rule import Rule
from breaker.engine.signals import Budget, Signal, signal_named
from breaker.engine.signals.base import Hook, Listener
from breaker.engine.state.actions import Action, Call
from breaker.engine.state.windows import Day

FORMAT = 1


class Pinned(NamedTuple):
    """An instruction that the proxy keeps in the system prompt of the model calls that match."""

    text: str
    match: Filter | None = None
    unless: Filter | None = None


@dataclass(frozen=True, kw_only=True)
class Policy:
    rules: tuple[Rule, ...] = ()
    mode: Literal["enforce", "observe"] = "enforce"
    timezone: tzinfo = field(default_factory=lambda: ZoneInfo("UTC"))
    default_cost: Decimal = ZERO
    prices: Mapping[str, Price] = field(default_factory=dict)  # by glob; the first that matches wins
    grades: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # globs, by "G0" to "G3"
    tools: Mapping[str, Tool] = field(default_factory=dict)  # by glob
    tell_model: bool = False
    pinned: tuple[Pinned, ...] = ()
    version: int = 0
    slots: Mapping[str, str] = field(default_factory=dict)  # where each meter is kept, by `Signal.key`

    @cached_property
    def signals(self) -> tuple[Signal, ...]:
        """One for each thing that is counted: rules that count the same thing share it."""
        by_key: dict[str, Signal] = {}
        for rule in self.rules:
            signal = signal_named(rule.signal)(rule, self.timezone)
            signal = by_key.setdefault(signal.key, signal)
            signal.slot = self.slots.get(signal.key, f"0.{signal.key}")
            signal.add_rule(replace(rule, effect="warn") if self.mode == "observe" else rule)
        return tuple(by_key.values())

    @cached_property
    def budgets(self) -> tuple[Budget, ...]:
        return tuple(signal for signal in self.signals if isinstance(signal, Budget))

    @cached_property
    def requirements(self) -> tuple[tuple[Budget, Rule], ...]:
        """The rules that want every ask to state their quantity."""
        pairs = ((budget, rule) for budget in self.budgets for rule in budget.rules)
        return tuple((budget, rule) for budget, rule in pairs if rule.required)

    @cached_property
    def would_trip(self) -> frozenset[str]:
        """The names of the rules that would trip, but for `mode: observe`."""
        tripping = (rule.name for rule in self.rules if rule.effect == "trip")
        return frozenset(tripping if self.mode == "observe" else ())

    @cached_property
    def holding(self) -> frozenset[str]:
        """The names of the rules that hold."""
        return frozenset(rule.name for rule in self.rules if rule.effect == "hold" and self.mode == "enforce")

    @cached_property
    def counters(self) -> tuple[Signal, ...]:
        """The signals that are not budgets."""
        return tuple(signal for signal in self.signals if not isinstance(signal, Budget))

    @cached_property
    def listeners(self) -> dict[Hook, tuple[Listener, ...]]:
        """The counters that override each hook."""
        return {
            hook: tuple(Listener.of(signal, hook) for signal in self.counters if signal.implements(hook))
            for hook in get_args(Hook)
        }

    @cached_property
    def marking(self) -> tuple[Signal, ...]:
        """The counters that keep marks."""
        return tuple(signal for signal in self.counters if signal.implements("item"))

    @cached_property
    def passive(self) -> tuple[Signal, ...]:
        """The counters that an ask does not move."""
        return tuple(signal for signal in self.counters if not signal.is_judged_at_ask())

    @cached_property
    def by_slot(self) -> dict[str, Signal]:
        return {signal.slot: signal for signal in self.signals}

    @cached_property
    def tool_index(self) -> ToolIndex:
        return ToolIndex(self.tools)

    @cached_property
    def days(self) -> Day:
        """The fleet's calendar, which numbers the day of each instant."""
        return Day(self.timezone)

    def grade(self, call: Call) -> str | None:
        if call.kind == "anomaly" and not call.action:
            return None
        for grade, pattern in self._grades:
            if pattern.match(call.action):
                return grade
        return "G0" if call.kind in ("model", "handoff") else "G2"

    def pinned_for(self, action: Action) -> tuple[str, ...]:
        return tuple(
            text
            for text, match, unless in self._pinned
            if (match is None or match(action)) and not (unless and unless(action))
        )

    def price(self, usage: Usage, at: Instant) -> tuple[Decimal, bool]:
        """What the usage cost at that time, and whether it took the fallback price to say so."""
        if usage.iterations and (usage.cost is None or self._own_price(usage.model)):
            parts = [self.price(part, at) for part in usage.iterations]
            return exact(sum((cost for cost, _ in parts), ZERO)), any(fallback for _, fallback in parts)
        if price := self._own_price(usage.model):
            return price.of(usage), False
        if usage.cost is not None:
            return usage.cost, False
        listed = list_price(usage, at) if usage.list_price is None else usage.list_price
        return (FALLBACK.of(usage), True) if listed is None else (listed, False)

    def _own_price(self, model: str) -> Price | None:
        unprefixed = model.rpartition("/")[2]
        names = (model, unprefixed, unprefixed.partition(":")[2])  # "openai/gpt-4o", "openai:gpt-4o"
        for pattern, price in self._prices:
            if any(map(pattern.match, names)):
                return price
        return None

    @cached_property
    def _grades(self) -> list[tuple[str, Pattern[str]]]:
        """Highest first: an action that is listed twice gets the stricter grade."""
        listed = sorted(self.grades.items(), reverse=True)
        return [(grade, compile_globs(globs)) for grade, globs in listed if globs]

    @cached_property
    def _pinned(self) -> list[tuple[str, Test | None, Test | None]]:
        zone = self.timezone
        return [
            (text, match.compile(zone) if match else None, unless.compile(zone) if unless else None)
            for text, match, unless in self.pinned
        ]

    @cached_property
    def _prices(self) -> list[tuple[Pattern[str], Price]]:
        return [(compile_globs([glob]), price) for glob, price in self.prices.items()]
