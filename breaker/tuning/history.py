"""A fleet's past actions, read without its lock."""

from collections.abc import Iterator

from breaker.engine.actions import Action
from breaker.engine.clock import Instant
from breaker.store import codec
from breaker.store.models import ActionRow, Fleet

PAGE = 2000


def since(fleet: Fleet, start: Instant) -> Iterator[Action]:
    """In short queries, so that no long read holds back SQLite's checkpoints."""
    rows = ActionRow.objects.filter(fleet=fleet).order_by("number")
    end = rows.values_list("number", flat=True).last() or 0
    after = start - 1
    while page := list(rows.filter(number__gt=after, number__lte=end).values_list("data", flat=True)[:PAGE]):
        actions = [codec.ACTION.load(text) for text in page]
        yield from (action for action in actions if action.at >= start)
        after = actions[-1].number


def latest(fleet: Fleet, start: Instant, most: int) -> list[str]:
    """The newest actions in their stored form, which is cheap to hand to another process."""
    rows = ActionRow.objects.filter(fleet=fleet, number__gte=start, at__gte=start).order_by("-number")
    return list(rows.values_list("data", flat=True)[:most])
