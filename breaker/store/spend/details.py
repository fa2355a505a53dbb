"""Details for one fleet's spend report: its costliest runs, its labels, and the asks that were refused."""

from decimal import Decimal
from typing import NamedTuple, TypeVar

from django.db.models import ExpressionWrapper, FloatField, QuerySet, Sum, Value
from django.db.models.functions import StrIndex

from breaker.store.models import Fleet, RefusalTotal, RunCost, SpendValue
from breaker.store.spend.money import NANODOLLARS, to_dollars
from breaker.store.spend.periods import Period

Row = TypeVar("Row", RunCost, RefusalTotal, SpendValue)

_MONEY = (Sum("dollars"), Sum("nanodollars"))


class Run(NamedTuple):
    name: str
    cost: Decimal


class Refused(NamedTuple):
    reason: str
    rule: str
    asks: int
    estimate: Decimal


def costliest_runs(fleet: Fleet, period: Period, name: str, value: str, limit: int) -> list[Run]:
    """By what they spent on the actions whose agent, model, action or `labels.KEY` is `value`."""
    rows = _within(RunCost.objects.all(), fleet, period)
    if name.startswith("labels."):
        start = f"\n{name.removeprefix('labels.')}:"
        rows = rows.alias(position=StrIndex("labels", Value(f"{start}{value}\n" if value else start)))
        rows = rows.filter(position__gt=0) if value else rows.filter(position=0)
    else:
        rows = rows.filter(**{name: value})
    about = ExpressionWrapper(Sum("dollars") + Sum("nanodollars") / float(NANODOLLARS), FloatField())
    found = rows.values_list("run").annotate(*_MONEY).alias(about=about).filter(about__gt=0)
    return [Run(run, _cost(*money)) for run, *money in found.order_by("-about", "run")[:limit]]


def label_keys(fleet: Fleet, period: Period, limit: int) -> list[str]:
    """The keys of the labels that its actions carried in the period."""
    keys = _within(SpendValue.objects.filter(name="labels"), fleet, period)
    return list(keys.order_by("value").values_list("value", flat=True).distinct()[:limit])


def refused(fleet: Fleet, period: Period) -> list[Refused]:
    rows = _within(RefusalTotal.objects.all(), fleet, period).values_list("reason", "rule")
    found = rows.annotate(count=Sum("asks")).annotate(*_MONEY).order_by("-count", "reason", "rule")
    return [Refused(reason, rule, asks, _cost(*money)) for reason, rule, asks, *money in found]


def _within(rows: QuerySet[Row], fleet: Fleet, period: Period) -> QuerySet[Row]:
    return rows.filter(fleet=fleet, day__gte=period.since, day__lt=period.until)


def _cost(dollars: int, nanodollars: int) -> Decimal:
    return to_dollars(dollars * NANODOLLARS + nanodollars)
