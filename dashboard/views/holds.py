"""Every hold, past and present."""

from django.db.models import Case, F, Value, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from breaker.engine import clock
from breaker.engine.state.holds import UNFINISHED
from breaker.store.models import HoldRow, Scope
from dashboard.paging import page_of
from dashboard.scopes import access_of, requires
from dashboard.sorting import Column, order_of

TABS = {
    "": ("All", ()),
    "waiting": ("Waiting", ("waiting",)),
    "approved": ("Approved", ("approved", "used")),
    "denied": ("Denied", ("denied",)),
    "expired": ("Expired", ("expired",)),
}
COLUMNS = {
    "agent": Column("Agent", "agent"),
    "call": Column("Call", "call"),
    "rule": Column("Rule", "rule"),
    "state": Column("State", "shown_state"),
    "at": Column("Asked", "at", is_number=True),
}


@requires(Scope.READ)
@require_safe
def holds(request: HttpRequest) -> HttpResponse:
    tab = request.GET.get("show", "")
    tab = tab if tab in TABS else ""
    rows = access_of(request).filter(HoldRow.objects.real()).brief().select_related("fleet")
    if states := TABS[tab][1]:
        rows = rows.in_states(*states)
    lapsed = When(state__in=UNFINISHED, lapses_at__lte=clock.now(), then=Value("expired"))
    rows = rows.alias(
        shown_state=Case(lapsed, When(state="used", then=Value("approved")), default=F("state"))
    )
    context = {
        "page": page_of(request, rows, order=order_of(request, COLUMNS, "at" if tab == "waiting" else "-at")),
        "tabs": [(name, label) for name, (label, _) in TABS.items()],
        "tab": tab,
    }
    return render(request, "dashboard/holds.html", context)
