"""The links that sort a list and turn its pages."""

from typing import NamedTuple

from django import template
from django.http import HttpRequest

from dashboard.paging import Page
from dashboard.sorting import Order

register = template.Library()


class Heading(NamedTuple):
    label: str
    is_number: bool
    url: str
    direction: str  # as `aria-sort` has it, or empty if the list is not in this order


@register.inclusion_tag("dashboard/parts/headings.html", takes_context=True)
def headings(context: template.RequestContext, order: Order, posts: bool = False) -> dict[str, object]:
    """A table's head. With `posts`, a tap sends the form around the table again."""
    request = context.request
    return {"headings": _headings(request, order), "name": order.name, "post_to": posts and request.path}


@register.inclusion_tag("dashboard/parts/sort_bar.html", takes_context=True)
def sort_bar(context: template.RequestContext, order: Order) -> dict[str, object]:
    """The same links, for a list that is no table."""
    return {"headings": _headings(context.request, order), "name": order.name}


@register.simple_tag(takes_context=True)
def page_url(context: template.RequestContext, page: Page[object], number: int) -> str:
    query = context.request.GET.copy()
    query[page.parameter] = str(number)
    return f"?{query.urlencode()}{_anchor(page.order)}"


def _headings(request: HttpRequest, order: Order) -> list[Heading]:
    """Numbers start with the largest, and text with A. A second tap reverses the order."""
    query, found = request.GET.copy(), []
    for paging in (order.parameter("page"), "before"):
        query.pop(paging, None)
    for name, column in order.columns.items():
        is_current = name == order.column
        descends = not order.descending if is_current else column.is_number
        query[order.parameter("sort")] = f"-{name}" if descends else name
        direction = ("descending" if order.descending else "ascending") if is_current else ""
        found.append(
            Heading(column.label, column.is_number, f"?{query.urlencode()}{_anchor(order)}", direction)
        )
    return found


def _anchor(order: Order | None) -> str:
    """A page's further lists lie low on it, so their links come back to them."""
    return f"#{order.name}-list" if order and order.name else ""
