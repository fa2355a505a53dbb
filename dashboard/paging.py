"""Long lists, a page at a time. Nothing is counted, since that would read the whole list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest

from breaker.store.free_text import storable

Row = TypeVar("Row")

SIZE = 50


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    previous: int | None
    next: int | None


def page_of(request: HttpRequest, rows: QuerySet[Any, Row] | Sequence[Row], size: int = SIZE) -> Page[Row]:
    asked = request.GET.get("page", "")
    number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 7 else 1
    found = list(rows[(number - 1) * size : number * size + 1])
    return Page(found[:size], number - 1 or None, number + 1 if len(found) > size else None)


def parameter(request: HttpRequest, name: str) -> str:
    """Text from the address, trimmed and fit to send to the database."""
    return storable(request.GET.get(name, ""))[:1000]
