"""Now: what is stopped and why."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from breaker.store.models import Scope
from dashboard.scopes import requires


@requires(Scope.READ)
def now(request: HttpRequest) -> HttpResponse:
    return render(request, "dashboard/base.html")


@requires(Scope.READ)
def status(request: HttpRequest) -> HttpResponse:
    """The live parts of the frame, for pages that have none of their own."""
    return render(request, "dashboard/status.html")
