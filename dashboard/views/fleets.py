"""Fleets, and connecting the first agent to one."""

from collections.abc import Sequence

from django.contrib import messages
from django.db.models import BigIntegerField, Case, Count, OuterRef, Q, Subquery, Value, When
from django.db.models.functions import Coalesce
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from breaker.engine.errors import Conflict
from breaker.engine.names import FLEET
from breaker.store import fleets as store
from breaker.store.accounts import members, tokens, users
from breaker.store.models import Fleet, Role, Scope, SubjectRow
from dashboard import snippets
from dashboard.forms.base import posted, refusals_shown_on, render_form
from dashboard.forms.members import MemberForm
from dashboard.forms.settings import AgentTokenForm, FleetForm
from dashboard.paging import page_of
from dashboard.scopes import access_of, actor, guard_of, requires
from dashboard.sorting import Column, order_of
from dashboard.views.tokens import tokens_page

_HEARD_AT = Subquery(SubjectRow.objects.filter(fleet=OuterRef("id"), name=FLEET).values("seen_at"))
COLUMNS = {
    "name": Column("Name", "name"),
    "version": Column("Policy version", "policy_version", is_number=True),
    "tokens": Column("Tokens", "token_count", is_number=True),
    "heard": Column(
        "Heard from", Coalesce(_HEARD_AT, Value(0), output_field=BigIntegerField()), is_number=True
    ),
}
MEMBER_COLUMNS = {
    "name": Column("Name", "user__username"),
    "role": Column("Role", Case(*(When(role=role, then=rank) for rank, role in enumerate(Role.values)))),
}


@requires(Scope.READ, post=Scope.ADMIN)
def fleets(request: HttpRequest) -> HttpResponse:
    form = FleetForm(posted(request))
    if form.is_bound:
        access_of(request).require(Scope.ADMIN, None)
    if form.is_valid():
        with refusals_shown_on(form):
            saved = store.save(form.cleaned_data["fleet"], None, actor(request))
            if not saved.created:
                raise Conflict(f'There is already a fleet named "{saved.fleet}".', field="fleet")
            return redirect("console:fleet", saved.fleet.name)
    live_tokens = Count("tokens", filter=Q(tokens__revoked_at=None))
    visible = access_of(request).fleets().annotate(token_count=live_tokens)
    page = page_of(request, visible, order=order_of(request, COLUMNS, "name"))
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
    return _fleet_page(request, fleet, form, MemberForm(), secret, agent)


@requires(Scope.ADMIN)
def set_member(request: HttpRequest, name: str) -> HttpResponse:
    fleet, form = _find(request, name), MemberForm(posted(request))
    if form.is_valid():
        with refusals_shown_on(form):
            user = users.get(form.cleaned_data["user"])
            member, _ = members.set_role(fleet, user, form.cleaned_data["role"], actor(request))
            messages.success(request, f"{user.username} has the role {member.role} in {fleet}.")
            return redirect("console:fleet", fleet.name)
    return _fleet_page(request, fleet, AgentTokenForm(), form)


@requires(Scope.ADMIN)
@require_POST
def remove_member(request: HttpRequest, name: str, user_id: int) -> HttpResponse:
    fleet = _find(request, name)
    if member := members.of(fleet).filter(user=user_id).first():  # a second tap finds nobody
        members.remove(fleet, member.user, actor(request))
        messages.success(request, f"Removed {member.user.username} from {fleet}.")
        for text in tokens.warnings_on_leaving(member.user, fleet):
            messages.warning(request, text)
    has_left = user_id == request.user.pk
    return redirect("console:settings") if has_left else redirect("console:fleet", fleet.name)


def _fleet_page(
    request: HttpRequest,
    fleet: Fleet,
    form: AgentTokenForm,
    member_form: MemberForm,
    secret: str = "",
    agent: str = "",
) -> HttpResponse:
    context = {
        "fleet": fleet,
        "form": form,
        "heard_at": _last_heard([fleet]).get(fleet.id),
        "secret": secret,
        "curl": snippets.curl(secret or "YOUR_TOKEN", agent or "demo"),
        "python": snippets.python(secret or "YOUR_TOKEN", agent or "demo"),
        "page": tokens_page(request, fleet.tokens.all()),
        "member_form": member_form,
        "members": page_of(
            request, members.of(fleet), order=order_of(request, MEMBER_COLUMNS, "name", "members")
        ),
    }
    status = 400 if form.errors or member_form.errors else 200
    return render(request, "dashboard/fleet.html", context, status=status)


def _find(request: HttpRequest, name: str) -> Fleet:
    fleet = access_of(request).fleet(name)
    if fleet.throwaway:
        raise Http404
    guard_of(request).enter(fleet)
    return fleet


def _last_heard(fleets: Sequence[Fleet]) -> dict[int, int]:
    return {
        row.fleet_id: row.subject.seen_at for row in SubjectRow.objects.filter(fleet__in=fleets, name=FLEET)
    }
