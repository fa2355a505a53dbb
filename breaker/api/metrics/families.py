"""Short ways to write a metric: its name, its help, its labels, then rows of label values and a number."""

from collections.abc import Iterable, Sequence
from typing import Any

from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily

Rows = Iterable[Sequence[Any]]


def gauge(name: str, description: str, labels: str, rows: Rows) -> Metric:
    return _filled(GaugeMetricFamily(f"breaker_{name}", description, labels=labels.split()), rows)


def counter(name: str, description: str, labels: str, rows: Rows) -> Metric:
    return _filled(CounterMetricFamily(f"breaker_{name}", description, labels=labels.split()), rows)


def summary(name: str, description: str, labels: str, rows: Rows) -> Metric:
    """Each row ends with a count and a sum."""
    family = SummaryMetricFamily(f"breaker_{name}", description, labels=labels.split())
    for *values, count, total in rows:
        family.add_metric([str(value) for value in values], count, total)
    return family


def _filled(family: CounterMetricFamily | GaugeMetricFamily, rows: Rows) -> Metric:
    for *values, number in rows:
        family.add_metric([str(value) for value in values], float(number))
    return family
