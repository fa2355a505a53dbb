"""For a page about several fleets: `{% scopes_in fleet as can %}`."""

from django import template

from breaker.store.models import Fleet
from dashboard.scopes import access_of

register = template.Library()


@register.simple_tag(takes_context=True)
def scopes_in(context: template.RequestContext, fleet: Fleet | int | None) -> dict[str, bool]:
    """What the person may do in a fleet, or with None in the whole installation."""
    return dict.fromkeys(access_of(context.request).scopes_in(fleet), True)
