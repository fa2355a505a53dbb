"""A fleet's past actions and refused asks, read without its lock."""

import heapq
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from typing import TypeVar

from django.db.models import QuerySet

from breaker.engine import clock
from breaker.engine.clock import Instant
from breaker.store import codec
from breaker.store.models import ActionRow, Fleet, HoldRow, TripRow
from breaker.tuning.lines import REFUSED

PAGE = 2000

Row = TypeVar("Row", TripRow, HoldRow)
Numbered = tuple[Instant, str]


class History:
    """From `start` until now, in the order in which the server heard of them, as `from_stored` reads them.

    A refused ask has no row of its own, but a trip or a hold keeps the one that caused it.
    """

    def __init__(self, fleet: Fleet, start: Instant, most: int | None = None) -> None:
        """With `most`, only the latest so many actions."""
        self._fleet, self._start = fleet, start
        self.opened_at = clock.now()
        self._rows: QuerySet[ActionRow] = ActionRow.objects.filter(fleet=fleet).order_by("number")
        numbers = self._rows.filter(number__gte=start).reverse().values_list("number", flat=True)
        self._last = numbers.first() or 0
        cut = None if most is None else numbers.filter(number__lte=self._last)[most:].first()
        self._after = cut or start - 1  # `number` is never before `at`
        self.is_complete = cut is None

    def __iter__(self) -> Iterator[str]:
        merged = heapq.merge(self._actions(), self._tripping_asks(), self._held_asks(), key=itemgetter(0))
        return (text for _, text in merged)

    def count_pages(self) -> int:
        return -(-self.count() // PAGE)

    def count(self) -> int:
        """At most: not every trip and hold keeps a refused ask."""
        trips, holds = self._recent(TripRow.objects.all()), self._recent(HoldRow.objects.all())
        return self._rest(self._after).count() + trips.count() + holds.count()

    def pages(self) -> Iterator[list[str]]:
        texts = iter(self)
        while page := list(islice(texts, PAGE)):
            yield page

    def _actions(self) -> Iterator[Numbered]:
        """Each query is short, so that none holds back SQLite's checkpoints."""
        after = self._after
        while rows := list(self._rest(after).values_list("number", "at", "data")[:PAGE]):
            yield from ((number, text) for number, at, text in rows if at >= self._start)
            after = rows[-1][0]

    def _tripping_asks(self) -> Iterator[Numbered]:
        for row in self._oldest_first(TripRow.objects.brief()):
            if (ask := row.trip.refused) and ask.number > self._after:
                yield ask.number, REFUSED + codec.ACTION.dump(ask)

    def _held_asks(self) -> Iterator[Numbered]:
        """A hold that was used is among the actions."""
        for row in self._oldest_first(HoldRow.objects.brief().exclude(state="used")):
            yield row.hold.action.number, REFUSED + codec.ACTION.dump(row.hold.action)

    def _recent(self, rows: QuerySet[Row]) -> QuerySet[Row]:
        return rows.filter(fleet=self._fleet, at__gte=clock.to_datetime(self._after + 1))

    def _oldest_first(self, rows: QuerySet[Row]) -> Iterator[Row]:
        rest = rows = self._recent(rows).order_by("at", "id")
        while page := list(rest[:PAGE]):
            yield from page
            last = page[-1]
            rest = rows.filter(at__gte=last.at).exclude(at=last.at, id__lte=last.id)

    def _rest(self, after: Instant) -> QuerySet[ActionRow]:
        return self._rows.filter(number__gt=after, number__lte=self._last)
