"""Adds booked actions and refused asks to the daily totals."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from functools import lru_cache
from hashlib import blake2b
from operator import add
from typing import Any, TypeAlias

from msgspec import Struct

from breaker.engine.answers import Refusal
from breaker.engine.clock import Instant
from breaker.engine.pricing.prices import Usage
from breaker.engine.state.actions import Action
from breaker.engine.state.windows import Day
from breaker.store.models import RefusalTotal, RunCost, SpendSummary, SpendTotal
from breaker.store.models.actions import label_lines
from breaker.store.spend.money import NANODOLLARS, to_nanodollars
from breaker.store.spend.values import OTHER, Value, over_the_limit
from breaker.store.sql import Upsert

COUNTS = ("actions", "tokens", "input", "cached", "output")
NOT_REFUSED_FOR_GOOD = frozenset({"reserved", "held"})  # the same ask goes through after a wait
_NO_USAGE = Usage()

Sums: TypeAlias = dict[tuple[Any, ...], tuple[int, ...]]  # nanodollars first, by a row's other columns


class Entry(Struct, gc=False):
    """One action's part in the totals. `sums` are negative when it is taken back."""

    fleet_id: int
    day: str
    action: Action
    model: str
    sums: tuple[int, ...]  # nanodollars, then COUNTS


class Changes:
    """What a transaction adds to one fleet's totals."""

    def __init__(self, fleet_id: int, days: Day) -> None:
        self.fleet_id = fleet_id
        self.entries: list[Entry] = []
        self.refusals: list[tuple[str, Refusal, int]] = []
        self._days = days

    def book(self, action: Action, earlier: Action | None = None) -> None:
        """Count an action that has ended, in place of its `earlier` state. An open permit counts nothing."""
        if earlier is not None and earlier.state != "open":
            self._add(earlier, -1)
        if action.state != "open":
            self._add(action, 1)

    def refuse(self, refusal: Refusal, estimate: Decimal, at: Instant) -> None:
        if refusal.reason not in NOT_REFUSED_FOR_GOOD:
            self.refusals.append((_iso(self._days.bucket(at)), refusal, to_nanodollars(estimate)))

    def _add(self, action: Action, sign: int) -> None:
        if action.kind == "anomaly":
            return
        day = _iso(action.booked_on or self._days.bucket(action.booked_at or action.at))
        model = action.model or (action.kind == "model" and action.target) or ""
        usage = action.usage or _NO_USAGE
        sums: tuple[int, ...]
        sums = (to_nanodollars(action.cost), 1, action.tokens, usage.input, usage.cached, usage.output)
        if sign < 0:
            sums = tuple(-one for one in sums)
        self.entries.append(Entry(self.fleet_id, day, action, model, sums))


def write(changes: Iterable[Changes]) -> None:
    """Add the changes to the tables, and empty them. Their fleets must be locked."""
    entries: list[Entry] = []
    refusals: Sums = {}
    for one in changes:
        entries += one.entries
        for day, refusal, estimate in one.refusals:
            _add_to(refusals, (one.fleet_id, day, refusal.reason, refusal.rule or ""), (estimate, 1))
        one.entries, one.refusals = [], []
    if entries:
        totals = _totals(entries)
        _TOTALS.write(_rows(totals))
        _SUMMARIES.write(_rows(_summaries(totals)))
        _RUN_COSTS.write(_rows(_run_costs(entries)))
    if refusals:
        _REFUSALS.write(_rows(refusals))


def _totals(entries: list[Entry]) -> Sums:
    totals: Sums = {}
    over = over_the_limit(_values(entries))
    others: dict[tuple[int, str], set[tuple[str, str]]] = defaultdict(set)
    for fleet_id, day, name, value in over:
        others[fleet_id, day].add((name, value))
    for entry in entries:
        fleet_id, day, action, sums = entry.fleet_id, entry.day, entry.action, entry.sums
        names, labels = (action.agent, entry.model, action.action), action.labels
        if others:
            names, labels = _within_the_limit(names, labels, others[fleet_id, day])
        estimated = action.estimated
        _add_to(totals, (fleet_id, day, "", "", *names, estimated), sums)
        for label, value in labels.items():
            _add_to(totals, (fleet_id, day, label, value, *names, estimated), sums)
    return totals


def _summaries(totals: Sums) -> Sums:
    summaries: Sums = {}
    for (fleet_id, day, label, value, _, _, _, estimated), sums in totals.items():
        _add_to(summaries, (fleet_id, day, label, value, estimated), sums)
    return summaries


def _values(entries: list[Entry]) -> set[Value]:
    values: set[Value] = set()
    for entry in entries:
        fleet_id, day, action = entry.fleet_id, entry.day, entry.action
        values.add((fleet_id, day, "agent", action.agent))
        values.add((fleet_id, day, "action", action.action))
        if entry.model:
            values.add((fleet_id, day, "model", entry.model))
        for label, value in action.labels.items():
            values.add((fleet_id, day, "labels", label))
            values.add((fleet_id, day, f"labels.{label}", value))
    return values


def _within_the_limit(
    names: tuple[str, str, str], labels: dict[str, str], over: set[tuple[str, str]]
) -> tuple[tuple[str, str, str], dict[str, str]]:
    """A value past the limit becomes OTHER, and a label whose key is past it is left out."""
    pairs = zip(("agent", "model", "action"), names, strict=True)
    agent, model, action = (OTHER if pair in over else pair[1] for pair in pairs)
    return (agent, model, action), {
        label: OTHER if (f"labels.{label}", value) in over else value
        for label, value in labels.items()
        if ("labels", label) not in over
    }


def _run_costs(entries: list[Entry]) -> Sums:
    costs: Sums = {}
    for entry in entries:
        action = entry.action
        if action.run and entry.sums[0]:
            names = (action.run, action.agent, entry.model, action.action, label_lines(action))
            _add_to(costs, (entry.fleet_id, entry.day, *names), entry.sums[:1])
    return costs


def _add_to(table: Sums, columns: tuple[Any, ...], sums: tuple[int, ...]) -> None:
    before = table.get(columns)
    table[columns] = sums if before is None else tuple(map(add, before, sums))


def _rows(table: Sums) -> list[tuple[Any, ...]]:
    return [
        (*columns, _key(columns[2:]), *divmod(sums[0], NANODOLLARS), *sums[1:])
        for columns, sums in table.items()
    ]


@lru_cache(maxsize=4096)
def _key(columns: tuple[Any, ...]) -> str:
    """Stored: it must never change. No name holds a NUL."""
    return blake2b("\0".join(map(str, columns)).encode(), digest_size=12).hexdigest()


@lru_cache(maxsize=64)
def _iso(day: int) -> str:
    return date.fromordinal(day).isoformat()


def _adding(model: Any, columns: tuple[str, ...], unique: tuple[str, ...], counts: tuple[str, ...]) -> Upsert:
    sums = ("dollars", "nanodollars", *counts)
    every = ("fleet_id", "day", *columns, "key", *sums)
    return Upsert(model, every, unique=("fleet_id", "day", *unique, "key"), added=sums)


_TOTALS = _adding(SpendTotal, ("label", "value", "agent", "model", "action", "estimated"), ("label",), COUNTS)
_SUMMARIES = _adding(SpendSummary, ("label", "value", "estimated"), ("label",), COUNTS)
_RUN_COSTS = _adding(RunCost, ("run", "agent", "model", "action", "labels"), ("run",), ())
_REFUSALS = _adding(RefusalTotal, ("reason", "rule"), (), ("asks",))
