"""The kill switch."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from breaker.store import kills as switch
from breaker.store.models import Scope
from dashboard.scopes import actor, requires


@requires(Scope.READ, post=Scope.STOP)
def kills(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        switch.engage(actor(request), request.POST.get("fleet") or None, request.POST.get("subject", "fleet"))
        return redirect("console:kills")
    return render(request, "dashboard/base.html")
