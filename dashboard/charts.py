"""The geometry of charts, in a box 100 wide and 100 high that the page stretches to fit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from breaker.engine.quantities import Quantity

Point: TypeAlias = tuple[int, Quantity]
Show: TypeAlias = Callable[[Quantity], str]

HEADROOM = 1.1


class Bar(NamedTuple):
    x: str
    y: str
    width: str
    height: str
    title: str


def bars(values: Sequence[tuple[str, Quantity]], show: Show) -> list[Bar]:
    """A bar for each labelled value. One that is not zero is never too low to see."""
    top = max((value for _, value in values), default=0)
    found = []
    for index, (label, value) in enumerate(values):
        slot = 100 / len(values)
        height = max(100 * float(value) / float(top), 2) if value else 0
        box = (slot * (index + 0.12), 100 - height, slot * 0.76, height)
        x, y, width, tall = (f"{number:.2f}" for number in box)
        found.append(Bar(x, y, width, tall, f"{label}: {show(value)}"))
    return found


class Line(NamedTuple):
    points: str
    last: tuple[str, str]
    limit_y: str | None


def line(series: Sequence[Point], limit: Quantity | None) -> Line:
    """A series of at least one point, scaled so that its limit is in view."""
    if len(series) > 2 and series[-2][1] == series[-1][1]:
        series = [*series[:-2], series[-1]]  # the last bucket's total is dated at its start: too early
    top = float(max(limit or 0, *(value for _, value in series))) * HEADROOM or 1
    start, length = series[0][0], series[-1][0] - series[0][0]

    def y(value: Quantity) -> str:
        return f"{100 - 100 * float(value) / top:.2f}"

    points = [(f"{100 * (at - start) / length:.2f}" if length else "100", y(value)) for at, value in series]
    if not length:
        points.insert(0, ("0", points[0][1]))
    return Line(" ".join(map(",".join, points)), points[-1], None if limit is None else y(limit))
