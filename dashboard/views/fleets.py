"""Fleets, and connecting the first agent to one."""

from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from breaker.engine.errors import Conflict
from breaker.engine.names import FLEET
from breaker.store import fleets as store
from breaker.store.accounts import tokens
from breaker.store.models import Fleet, Scope, SubjectRow
from dashboard import snippets
from dashboard.forms.base import posted, refusals_shown_on, render_form
from dashboard.forms.settings import AgentTokenForm, FleetForm
from dashboard.frame import frame_of
from dashboard.paging import page_of
from dashboard.scopes import actor, requires
from dashboard.views.tokens import tokens_page


@requires(Scope.READ, post=Scope.ADMIN)
def fleets(request: HttpRequest) -> HttpResponse:
    form = FleetForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            saved = store.save(form.cleaned_data["fleet"], None, actor(request))
            if not saved.created:
                raise Conflict(f'There is already a fleet named "{saved.fleet}".', field="fleet")
            return redirect("console:fleet", saved.fleet.name)
    live_tokens = Count("tokens", filter=Q(tokens__revoked_at=None))
    page = page_of(request, Fleet.objects.real().annotate(token_count=live_tokens).order_by("name"))
    heard = _last_heard(page.rows)
    rows = [(one, heard.get(one.id)) for one in page.rows]
    return render_form(request, "dashboard/fleets.html", form, page=page, rows=rows)


@requires(Scope.READ, post=Scope.ADMIN)
def fleet(request: HttpRequest, name: str) -> HttpResponse:
    fleet = _find(request, name)
    form, secret, agent = AgentTokenForm(posted(request)), "", ""
    if form.is_valid():
        with refusals_shown_on(form):
            token, secret = tokens.create_for_agents(fleet, actor(request), **form.cleaned_data)
            form, agent = AgentTokenForm(), token.agent
    return render_form(
        request,
        "dashboard/fleet.html",
        form,
        fleet=fleet,
        heard_at=_last_heard([fleet]).get(fleet.id),
        secret=secret,
        curl=snippets.curl(secret or "YOUR_TOKEN", agent or "demo"),
        python=snippets.python(secret or "YOUR_TOKEN", agent or "demo"),
        page=tokens_page(request, fleet.tokens.all()),
    )


def _find(request: HttpRequest, name: str) -> Fleet:
    for fleet in frame_of(request).fleets:
        if fleet.name == name.lower():
            return fleet
    raise Http404


def _last_heard(fleets: list[Fleet]) -> dict[int, int]:
    return {
        row.fleet_id: row.subject.seen_at for row in SubjectRow.objects.filter(fleet__in=fleets, name=FLEET)
    }
