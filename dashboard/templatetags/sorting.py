"""Column headings that sort their list."""

from django import template

from dashboard.sorting import Order

register = template.Library()


@register.inclusion_tag("dashboard/parts/sort_header.html", takes_context=True)
def sort_header(
    context: template.RequestContext, column: str, label: str, number: bool = False
) -> dict[str, object]:
    """Numbers start with the largest, and text with A. A second tap reverses the order."""
    order: Order = context["order"]
    is_current = order.column == column
    query = context.request.GET.copy()
    query["sort"] = Order(column, not order.descending if is_current else number).of(column)
    query.pop("page", None)
    direction = "descending" if order.descending else "ascending"
    return {
        "label": label,
        "number": number,
        "query": query.urlencode(),
        "direction": is_current and direction,
    }
