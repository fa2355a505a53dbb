"""Long lists, a page at a time or cut short. Nothing is counted, since that would read the whole list."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest

from breaker.store.free_text import storable
from dashboard.sorting import Order

Row = TypeVar("Row")
Rows: TypeAlias = "QuerySet[Any, Row] | Sequence[Row]"

SIZE = 50


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    previous: int | None
    next: int | None
    order: Order | None
    parameter: str  # that holds the page's number


class Cut(list[Row]):
    """The start of a list. `parts/cut.html` says so if there is more."""

    def __init__(self, rows: Iterable[Row], has_more: bool, which: str = "latest") -> None:
        super().__init__(rows)
        self.has_more, self.which = has_more, which


def page_of(
    request: HttpRequest, rows: "Rows[Row]", size: int = SIZE, order: Order | None = None
) -> Page[Row]:
    if order:
        rows = order.of_query(rows) if isinstance(rows, QuerySet) else order.of_list(rows)
    name = order.parameter("page") if order else "page"
    asked = request.GET.get(name, "")
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 7 else 1
    found = list(rows[(number - 1) * size : number * size + 1])
    return Page(found[:size], number - 1 or None, number + 1 if len(found) > size else None, order, name)


def first(rows: "Rows[Row]", count: int, which: str = "latest") -> Cut[Row]:
    found = list(rows[: count + 1])
    return Cut(found[:count], len(found) > count, which)


def parameter(request: HttpRequest, name: str) -> str:
    """Text from the address, trimmed and fit to send to the database."""
    return storable(request.GET.get(name, ""))[:1000]
