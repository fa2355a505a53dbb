"""Charts and gauges, drawn on the server. Their text is HTML, so it keeps its size on a phone."""

from collections.abc import Sequence
from functools import partial

from django import template
from django.utils.html import format_html

from breaker.engine.quantities import Quantity, Unit
from breaker.engine.signals.base import NEAR
from dashboard import charts
from dashboard.templatetags.console import quantity

register = template.Library()


@register.simple_tag
def gauge(share: float) -> str:
    """A bar that is full at 1; beyond that, a notch marks the limit. Put the figures beside it."""
    if share > 1:
        bar = '<svg class="gauge bad" aria-hidden="true"><rect width="100%" height="100%"/>{}</svg>'
        return format_html(
            bar, format_html('<rect class="notch" x="{}%" width="3" height="100%"/>', f"{100 / share:.1f}")
        )
    bar = '<svg class="gauge {}" aria-hidden="true"><rect width="{}%" height="100%"/></svg>'
    return format_html(bar, "warn" if share >= float(NEAR) else "info", f"{100 * share:.1f}")


@register.inclusion_tag("dashboard/parts/bar_chart.html")
def bar_chart(
    values: Sequence[tuple[str, Quantity]], title: str, unit: str = Unit.COUNT, tone: str = "info"
) -> dict[str, object]:
    """`values` are (label, quantity), from left to right."""
    show = partial(quantity, unit=unit)
    return {
        "bars": charts.bars(values, show),
        "title": title,
        "tone": tone,
        "total": show(sum(value for _, value in values)),
        "peak": show(max((value for _, value in values), default=0)),
        "first": values[0][0] if values else "",
        "last": values[-1][0] if values else "",
    }


@register.inclusion_tag("dashboard/parts/line_chart.html")
def line_chart(
    series: Sequence[charts.Point], title: str, unit: str = Unit.COUNT, limit: Quantity | None = None
) -> dict[str, object]:
    """`series` is (instant, quantity), oldest first."""
    if not series:
        return {}
    return {
        "line": charts.line(series, limit),
        "title": title,
        "limit": quantity(limit, unit),
        "latest": quantity(series[-1][1], unit),
        "first": series[0][0],
        "last": series[-1][0],
    }


@register.inclusion_tag("dashboard/parts/sparkline.html")
def sparkline(series: Sequence[charts.Point], limit: Quantity) -> dict[str, object]:
    return {"line": charts.line(series, limit)}
