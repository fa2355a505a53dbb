"""Lists as `{"results", "next"}`. A page starts after the last row seen, so a deep one costs no more."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from django.conf import settings
from django.core import signing
from django.db.models import Q, QuerySet
from rest_framework import serializers
from rest_framework.response import Response

from breaker.api import fields
from breaker.api.base import Endpoint
from breaker.engine import clock
from breaker.engine.errors import Invalid

MAX_LIMIT = 1000
ROWS_SEARCHED = 100_000  # by one page, for a filter that no index serves
HEAVIEST_PAGE = 16 * 1024 * 1024  # in characters, as stored

Position = Sequence[Any]
Rows = TypeVar("Rows", bound=QuerySet[Any])


class PageQuery(fields.Query):
    limit = fields.Count(default=100, min_value=1, max_value=MAX_LIMIT, help_text="The most results to give.")
    cursor = serializers.CharField(required=False, help_text="Where the page starts. `next` carries it.")


class PeriodQuery(PageQuery):
    since = fields.Time(required=False, help_text="Included.")
    until = fields.Time(required=False, help_text="Excluded.")


def within_period(rows: Rows, query: dict[str, Any]) -> Rows:
    """For rows whose `at` is a datetime."""
    if "since" in query:
        rows = rows.filter(at__gte=clock.to_datetime(query["since"]))
    if "until" in query:
        rows = rows.filter(at__lt=clock.to_datetime(query["until"]))
    return rows


@cache
def page_of(item: type[serializers.Serializer[Any]]) -> type[fields.Output]:
    """The schema of a list of these."""
    members = {
        "results": item(many=True),
        "next": serializers.URLField(allow_null=True, help_text="Follow it until it is null."),
    }
    return type(f"{item.__name__.removesuffix('Serializer')}Page", (fields.Output,), members)


class Pager:
    """One page of a view's rows. The `order` is unique, and all of its columns run the same way."""

    def __init__(self, view: Endpoint, *order: str) -> None:
        self.request = view.request
        self.limit: int = view.query["limit"]
        self.order = order
        self._columns = [column.removeprefix("-") for column in order]
        self._past, self._before = ("lt", "gt") if order[0].startswith("-") else ("gt", "lt")
        self._signer = signing.Signer(salt=f"cursor {type(view).__name__} {order}")
        self._search_ended: Position | None = None
        self.start = self._read(view.query["cursor"]) if "cursor" in view.query else None

    def rest(self, rows: QuerySet[Any], *, again: bool = False) -> QuerySet[Any]:
        """The rows after the cursor, in order. With `again`, the cursor's own row too."""
        rows = rows.order_by(*self.order)
        if self.start is None:
            return rows
        *leading, (last, value) = zip(self._columns, self.start, strict=False)
        after = Q((f"{last}__{self._past}{'e' if again else ''}", value))
        for column, value in reversed(leading):  # the plain bound lets the database seek
            after = Q((f"{column}__{self._past}e", value)) & (Q((f"{column}__{self._past}", value)) | after)
        return rows.filter(after)

    def searchable(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        """As many of these rows as one page may search. The order must be a single, indexed column."""
        [column] = self._columns
        self._search_ended = next(iter(self.rest(rows).values_list(column)[ROWS_SEARCHED:][:1]), None)
        if self._search_ended is None:
            return rows
        return rows.filter(Q((f"{column}__{self._before}e", self._search_ended[0])))

    def page(
        self,
        rows: QuerySet[Any],
        show: type[serializers.Serializer[Any]] | Callable[[Any], Any],
        weigh: Callable[[Any], int] = lambda row: 0,
    ) -> Response:
        """It ends early if its rows `weigh` too much."""
        represent = show().to_representation if isinstance(show, type) else show
        results: list[Any] = []
        weight, last = 0, None
        for row in self.rest(rows)[: self.limit + 1].iterator(chunk_size=100):
            if len(results) == self.limit or weight > HEAVIEST_PAGE:
                return self.respond(results, self.position(last))
            results.append(represent(row))
            weight, last = weight + weigh(row), row
        return self.respond(results)

    def position(self, row: Any) -> Position:
        values = (getattr(row, column) for column in self._columns)
        return [value.isoformat() if isinstance(value, datetime) else value for value in values]

    def respond(self, results: Iterable[Any], ended: Position | None = None) -> Response:
        ended = ended or self._search_ended
        return Response({"results": results, "next": self._link(ended) if ended else None})

    def _link(self, position: Position) -> str:
        query = self.request.query_params.copy()
        query["cursor"] = self._signer.sign_object(list(position))
        path = f"{self.request.get_full_path().partition('?')[0]}?{query.urlencode()}"
        if settings.BREAKER_URL.startswith("https:"):  # whatever a proxy says, never send a token in clear
            return f"{settings.BREAKER_URL}{path}"
        return self.request.build_absolute_uri(path)

    def _read(self, cursor: str) -> Position:
        try:
            return list(self._signer.unsign_object(cursor))
        except signing.BadSignature:
            raise Invalid('cursor is not one that this list gave out in "next".', field="cursor") from None
