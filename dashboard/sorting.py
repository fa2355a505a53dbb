"""The order of a list, as `?sort=cost` or `?sort=-cost`."""

from collections.abc import Collection
from typing import NamedTuple

from django.http import HttpRequest


class Order(NamedTuple):
    column: str
    descending: bool

    def of(self, field: str) -> str:
        """The argument of `order_by` for the field behind the column."""
        return f"-{field}" if self.descending else field


def order_of(request: HttpRequest, columns: Collection[str], default: str) -> Order:
    """Put it in the context as `order`, for the `sort_header` tag."""
    asked = request.GET.get("sort", "")
    chosen = asked if asked.removeprefix("-") in columns else default
    return Order(chosen.removeprefix("-"), chosen.startswith("-"))
