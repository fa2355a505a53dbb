"""The spend report: the daily totals, summed over a period and grouped."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from operator import add, sub
from typing import Any, NamedTuple, Self, TypeAlias

from django.db.models import F, Q, QuerySet, Sum, TextField
from django.db.models.functions import Cast, Substr

from breaker.engine import quantities
from breaker.engine.errors import Invalid
from breaker.engine.names import clean_label_key
from breaker.engine.wording import advice, quoted
from breaker.store import spreadsheets
from breaker.store.models import Fleet, SpendSummary, SpendTotal
from breaker.store.spend.money import NANODOLLARS, to_dollars
from breaker.store.spend.periods import Period, today_in
from breaker.store.spend.totals import COUNTS

MAX_ROWS = 100_000
FIGURES = ("cost", "estimated", *COUNTS)

_DAY = Cast("day", TextField())
_COLUMNS = {
    "day": _DAY,
    "month": Substr(_DAY, 1, 7),
    "fleet": F("fleet__name"),
    "agent": F("agent"),
    "model": F("model"),
    "action": F("action"),
}

Group: TypeAlias = tuple[str, ...]  # a value for each name in `by`: empty where the actions lack it


class Figures(NamedTuple):
    cost_nanodollars: int = 0
    estimated_nanodollars: int = 0
    actions: int = 0
    tokens: int = 0
    input: int = 0
    cached: int = 0
    output: int = 0

    @classmethod
    def sum(cls, parts: Iterable["Figures"]) -> Self:
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def cost(self) -> Decimal:
        return to_dollars(self.cost_nanodollars)

    @property
    def estimated(self) -> Decimal:
        return to_dollars(self.estimated_nanodollars)

    @property
    def cached_share(self) -> Decimal | None:
        return Decimal(self.cached) / self.input if self.input else None

    def as_json(self) -> dict[str, Any]:
        return dict(
            zip(
                FIGURES, (quantities.text(self.cost), quantities.text(self.estimated), *self[2:]), strict=True
            )
        )


class Report(NamedTuple):
    by: tuple[str, ...]
    rows: list[tuple[Group, Figures]]  # the costliest first

    @property
    def total(self) -> Figures:
        return Figures.sum(figures for _, figures in self.rows)

    def as_json(self, start: int = 0, stop: int | None = None) -> list[dict[str, Any]]:
        return [
            {name: value or None for name, value in zip(self.by, group, strict=True)} | figures.as_json()
            for group, figures in self.rows[start:stop]
        ]

    def as_csv(self) -> str:
        rows = ([*group, *figures.as_json().values()] for group, figures in self.rows)
        return spreadsheets.header([*self.by, *FIGURES]) + spreadsheets.lines(rows)


def parse_grouping(text: str) -> tuple[str, ...]:
    """The names in a `by`, which has commas between them."""
    names = tuple(dict.fromkeys(_parse_name(word.strip()) for word in text.split(",") if word.strip()))
    if sum(name not in _COLUMNS for name in names) > 1:
        raise Invalid("by takes at most one label.", field="by")
    return names


def report(
    fleets: Iterable[Fleet], by: Sequence[str] = (), since: date | None = None, until: date | None = None
) -> Report:
    table = SpendSummary if {"agent", "model", "action"}.isdisjoint(by) else SpendTotal
    rows = table.objects.filter(_within(fleets, since, until))
    plain = [name for name in by if name in _COLUMNS]
    if len(plain) == len(by):
        groups = _grouped(rows.filter(label=""), [_COLUMNS[name] for name in by])
    else:
        groups = _by_label(rows, by)
    found = [(group, figures) for group, figures in groups.items() if figures.actions]
    return Report(tuple(by), sorted(found, key=lambda row: (-row[1].cost_nanodollars, row[0])))


def _parse_name(word: str) -> str:
    name = word.lower()
    if name.startswith("labels."):
        return f"labels.{clean_label_key(name.removeprefix('labels.'), 'by')}"
    if name not in _COLUMNS:
        raise Invalid(f"by cannot be {quoted(word)}.{advice(name, [*_COLUMNS, 'labels.KEY'])}", field="by")
    return name


def _within(fleets: Iterable[Fleet], since: date | None, until: date | None) -> Q:
    """Fleets in different time zones may be in different months."""
    by_period = defaultdict(list)
    for fleet in fleets:
        by_period[Period.of(today_in(fleet), since, until)].append(fleet.id)
    wanted = Q(pk__in=[])
    for period, ids in by_period.items():
        wanted |= Q(fleet__in=ids, day__gte=period.since, day__lt=period.until)
    return wanted


def _by_label(rows: QuerySet[Any], by: Sequence[str]) -> dict[Group, Figures]:
    """Actions that lack the label are what remains of all actions after those that have it."""
    place = next(index for index, name in enumerate(by) if name not in _COLUMNS)
    columns = [_COLUMNS.get(name, F("value")) for name in by]
    groups = _grouped(rows.filter(label=""), columns)
    for group, figures in _grouped(rows.filter(label=by[place].removeprefix("labels.")), columns).items():
        groups[group] = figures
        unlabelled = (*group[:place], "", *group[place + 1 :])
        groups[unlabelled] = Figures(*map(sub, groups.get(unlabelled, Figures()), figures))
    return groups


def _grouped(rows: QuerySet[Any], columns: Sequence[Any]) -> dict[Group, Figures]:
    named = {f"group_{index}": column for index, column in enumerate(columns)}
    sums = [Sum(column) for column in ("dollars", "nanodollars", *COUNTS)]
    found = rows.annotate(**named).values_list(*named, "estimated").annotate(*sums).order_by()
    groups: dict[Group, Figures] = {}
    for row in found[: 2 * MAX_ROWS + 1]:  # a group has a second row for what is estimated
        group, (estimated, dollars, nanodollars, *counts) = row[: len(named)], row[len(named) :]
        cost = dollars * NANODOLLARS + nanodollars
        figures = Figures(cost, cost if estimated else 0, *counts)
        groups[group] = Figures(*map(add, groups[group], figures)) if group in groups else figures
    if len(groups) > MAX_ROWS:
        raise Invalid(
            f"The report has over {MAX_ROWS:,} rows. Shorten the period, or group by less.", field="by"
        )
    return groups
