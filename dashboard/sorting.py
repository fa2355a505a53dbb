"""The order of every list, as `?sort=cost` or `?sort=-cost`. A page's further lists have `?NAME_sort=`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

from django.db.models import Expression, F, QuerySet, Value
from django.db.models.functions import Coalesce
from django.http import HttpRequest

Row = TypeVar("Row")


class Column(NamedTuple):
    label: str
    key: (
        str | Expression | Callable[[Any], Any]
    )  # a field or an expression for a query, a function for a list
    is_number: bool = False  # or a time: it stands at the right, and its first tap puts the largest first


@dataclass(frozen=True)
class Order:
    columns: Mapping[str, Column]
    column: str  # empty for the order that the rows came in
    descending: bool
    name: str

    def parameter(self, word: str) -> str:
        return f"{self.name}_{word}" if self.name else word

    def of_query(self, rows: QuerySet[Any, Row]) -> QuerySet[Any, Row]:
        """Ties go by the primary key, so that no row shows on two pages."""
        if not self.column:
            return rows
        key: Any = self.columns[self.column].key
        keys = (F(key) if isinstance(key, str) else key, F("pk"))
        return rows.order_by(*(one.desc() if self.descending else one.asc() for one in keys))

    def of_list(self, rows: Iterable[Row]) -> list[Row]:
        if not self.column:
            return list(rows)
        key: Any = self.columns[self.column].key
        return sorted(rows, key=key, reverse=self.descending)


def order_of(request: HttpRequest, columns: Mapping[str, Column], default: str = "", name: str = "") -> Order:
    """The tags `headings` and `sort_bar` show it."""
    asked = request.GET.get(f"{name}_sort" if name else "sort", "")
    chosen = asked if asked.removeprefix("-") in columns else default
    return Order(columns, chosen.removeprefix("-"), chosen.startswith("-"), name)


def never_earliest(field: str) -> Expression:
    """For a time that may be null, which the two databases put at different ends."""
    return Coalesce(field, Value(datetime.fromtimestamp(0, UTC)))
