"""A fleet's past actions, read without its lock."""

from collections.abc import Iterator

from django.db.models import QuerySet

from breaker.engine.clock import Instant
from breaker.engine.state.actions import Action
from breaker.store import codec
from breaker.store.models import ActionRow, Fleet

PAGE = 2000


class History:
    """The actions from `start` until now, in the order in which the server heard of them."""

    def __init__(self, fleet: Fleet, start: Instant, most: int | None = None) -> None:
        """With `most`, only the latest so many."""
        self._start = start
        self._rows: QuerySet[ActionRow] = ActionRow.objects.filter(fleet=fleet).order_by("number")
        numbers = self._rows.filter(number__gte=start).reverse().values_list("number", flat=True)
        self._last = numbers.first() or 0
        cut = None if most is None else numbers.filter(number__lte=self._last)[most:].first()
        self._after = cut or start - 1  # `number` is never before `at`
        self.is_complete = cut is None

    def __iter__(self) -> Iterator[Action]:
        return (codec.ACTION.load(text) for page in self.pages() for text in page)

    def count_pages(self) -> int:
        return -(-self._rest(self._after).count() // PAGE)

    def pages(self) -> Iterator[list[str]]:
        """In their stored form. Each is one short query, so none holds back SQLite's checkpoints."""
        after = self._after
        while rows := list(self._rest(after).values_list("number", "at", "data")[:PAGE]):
            yield [text for _, at, text in rows if at >= self._start]
            after = rows[-1][0]

    def _rest(self, after: Instant) -> QuerySet[ActionRow]:
        return self._rows.filter(number__gt=after, number__lte=self._last)
