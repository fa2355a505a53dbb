"""Every hold, past and present."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from breaker.store.models import HoldRow, Scope
from dashboard.paging import page_of
from dashboard.scopes import access_of, requires

TABS = {
    "": ("All", ()),
    "waiting": ("Waiting", ("waiting",)),
    "approved": ("Approved", ("approved", "used")),
    "denied": ("Denied", ("denied",)),
    "expired": ("Expired", ("expired",)),
}


@requires(Scope.READ)
@require_safe
def holds(request: HttpRequest) -> HttpResponse:
    tab = request.GET.get("show", "")
    tab = tab if tab in TABS else ""
    rows = access_of(request).filter(HoldRow.objects.real()).brief().select_related("fleet")
    if states := TABS[tab][1]:
        rows = rows.in_states(*states)
    context = {
        "page": page_of(request, rows.order_by("at" if tab == "waiting" else "-at")),
        "tabs": [(name, label) for name, (label, _) in TABS.items()],
        "tab": tab,
    }
    return render(request, "dashboard/holds.html", context)
