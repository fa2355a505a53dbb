"""A fleet's upstreams, and connecting an agent through one."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from breaker.engine.errors import Conflict
from breaker.store import links
from breaker.store import upstreams as store
from breaker.store.accounts import tokens
from breaker.store.models import Fleet, Scope, Upstream
from dashboard import proxy_snippets
from dashboard.forms.base import posted, refusals_shown_on, render_form
from dashboard.forms.upstreams import UpstreamForm
from dashboard.frame import with_fleet
from dashboard.navigation import fleet_url
from dashboard.scopes import access_of, actor, find, requires
from dashboard.sorting import Column, order_of

COLUMNS = {  # of an upstream and its problem
    "name": Column("Name", lambda row: row[0].name),
    "api": Column("API", lambda row: row[0].api),
    "url": Column("Address", lambda row: row[0].url),
    "state": Column("State", lambda row: (not row[1], row[0].first_call_at is not None)),
}


@sensitive_post_parameters("key", "headers")
@requires(Scope.READ, post=Scope.ADMIN)
@with_fleet
def upstreams(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    if request.method == "POST":
        access_of(request).require(Scope.ADMIN, None)
    form = UpstreamForm(posted(request), api=request.GET.get("api", ""))
    if form.is_valid():
        with refusals_shown_on(form):
            if fleet.upstreams.filter(name=form.cleaned_data["name"].lower()).exists():
                raise Conflict("This fleet already has an upstream of that name.", field="name")
            added, _ = store.save(fleet, by=actor(request), **form.settings())
            return redirect("console:upstream", added.id)
    order = order_of(request, COLUMNS, "name")
    rows = order.of_list((one, store.problem(one)) for one in store.listed().filter(fleet=fleet))
    return render_form(request, "dashboard/upstreams.html", form, fleet=fleet, rows=rows, order=order)


@requires(Scope.READ, post=Scope.ADMIN)
def upstream(request: HttpRequest, upstream_id: int) -> HttpResponse:
    """A POST makes an agent token, and fills it in."""
    found, secret = find(request, store.listed(), upstream_id), ""
    if request.method == "POST":
        _, secret = tokens.create_for_agents(found.fleet, actor(request), name=f"Through {found}")
    context = {
        "upstream": found,
        "problem": store.problem(found),
        "base_url": links.proxy(found.name),
        "secret": secret,
        "snippets": proxy_snippets.for_upstream(found, secret or "YOUR_TOKEN"),
    }
    return render(request, "dashboard/upstream.html", context)


@sensitive_post_parameters("key", "headers")
@requires(Scope.ADMIN)
def edit(request: HttpRequest, upstream_id: int) -> HttpResponse:
    found = _to_change(request, upstream_id)
    form = UpstreamForm(posted(request), found)
    if form.is_valid():
        with refusals_shown_on(form):
            store.save(found.fleet, by=actor(request), **form.settings())
            messages.success(request, f"Saved {found}.")
            return redirect("console:upstream", found.id)
    return render_form(request, "dashboard/upstream_edit.html", form, upstream=found)


@requires(Scope.ADMIN)
@require_POST
def delete(request: HttpRequest, upstream_id: int) -> HttpResponse:
    found = _to_change(request, upstream_id)
    store.delete(found, actor(request))
    messages.success(request, f"Deleted {found}.")
    return redirect(fleet_url("upstreams", found.fleet))


def _to_change(request: HttpRequest, upstream_id: int) -> Upstream:
    """Only the installation's administrators may, since the server fetches from an upstream."""
    found = find(request, store.listed(), upstream_id)
    access_of(request).require(Scope.ADMIN, None)
    return found
