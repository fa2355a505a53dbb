"""Fleets, and connecting the first agent to one."""

import json
import shlex

from django.conf import settings
from django.db.models import Count, Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from breaker.engine.errors import Conflict, NotFound
from breaker.engine.names import FLEET
from breaker.store import fleets as store
from breaker.store import tokens
from breaker.store.models import Fleet, Scope, SubjectRow
from dashboard.manage.forms import AgentTokenForm, FleetForm, posted, refusals_shown_on
from dashboard.manage.pages import page_of, render_form
from dashboard.manage.tokens import in_order
from dashboard.scopes import actor, requires

CURL = """curl {url} \\
  -H "Authorization: Bearer {token}" \\
  -d {report}"""
PYTHON = """from breaker_client import Breaker

breaker = Breaker(agent={agent}, url={url}, token={token})

@breaker.guard()
def hello():
    return "world"

hello()"""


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
    heard = _last_heard(list(page))
    rows = [(one, heard.get(one.id)) for one in page]
    return render_form(request, "manage/fleets.html", form, page=page, rows=rows, tab="fleets")


@requires(Scope.READ, post=Scope.ADMIN)
def fleet(request: HttpRequest, name: str) -> HttpResponse:
    fleet = _find(name)
    form, secret, agent = AgentTokenForm(posted(request)), "", ""
    if form.is_valid():
        with refusals_shown_on(form):
            token, secret = tokens.create_for_agents(fleet, actor(request), **form.cleaned_data)
            form, agent = AgentTokenForm(), token.agent
    return render_form(
        request,
        "manage/fleet.html",
        form,
        fleet=fleet,
        heard_at=_last_heard([fleet]).get(fleet.id),
        secret=secret,
        snippets=_snippets(secret, agent or "demo"),
        page=page_of(request, in_order(fleet.tokens.all())),
    )


def _find(name: str) -> Fleet:
    try:
        fleet = store.get(name)
    except NotFound:
        raise Http404 from None
    if fleet.throwaway:
        raise Http404
    return fleet


def _last_heard(fleets: list[Fleet]) -> dict[int, int]:
    return {
        row.fleet_id: row.subject.seen_at for row in SubjectRow.objects.filter(fleet__in=fleets, name=FLEET)
    }


def _snippets(secret: str, agent: str) -> dict[str, str]:
    url = settings.BREAKER_URL
    report = shlex.quote(json.dumps({"agent": agent, "action": "hello"}, ensure_ascii=False))
    python = PYTHON.format(
        agent=json.dumps(agent, ensure_ascii=False),
        url=json.dumps(url),
        token=json.dumps(secret or "YOUR_TOKEN"),
    )
    curl = CURL.format(url=f"{url}/api/v1/reports", token=secret or "YOUR_TOKEN", report=report)
    return {"curl": curl.replace("curl", "curl -g", 1) if "[" in url else curl, "python": python}
