"""Short ways to write a metric: its name, its help, its labels, then rows of label values and a number."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from prometheus_client import metrics_core
from prometheus_client.exposition import generate_latest

ROWS_AT_ONCE = 500

Rows = Iterable[Sequence[Any]]


class Metric(NamedTuple):
    family: type[Any]
    name: str
    description: str
    labels: list[str]
    rows: Rows

    def text(self) -> Iterator[bytes]:
        """In pieces, because the library's samples take many times the memory of their text."""
        rows = iter(self.rows)
        yield self._render([])  # the HELP and TYPE lines, which may come only once
        while piece := list(islice(rows, ROWS_AT_ONCE)):
            yield self._render(piece).split(b"\n", 2)[2]

    def _render(self, rows: Rows) -> bytes:
        family = self.family(f"breaker_{self.name}", self.description, labels=self.labels)
        count = len(self.labels)
        for row in rows:
            family.add_metric([str(value) for value in row[:count]], *map(float, row[count:]))
        return generate_latest(_Collected(family))


class _Collected(NamedTuple):
    family: metrics_core.Metric

    def collect(self) -> list[metrics_core.Metric]:
        return [self.family]


def gauge(name: str, description: str, labels: str, rows: Rows) -> Metric:
    return Metric(metrics_core.GaugeMetricFamily, name, description, labels.split(), rows)


def counter(name: str, description: str, labels: str, rows: Rows) -> Metric:
    return Metric(metrics_core.CounterMetricFamily, name, description, labels.split(), rows)


def summary(name: str, description: str, labels: str, rows: Rows) -> Metric:
    """Each row ends with a count and a sum."""
    return Metric(metrics_core.SummaryMetricFamily, name, description, labels.split(), rows)
