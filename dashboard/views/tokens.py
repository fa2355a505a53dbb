"""Personal tokens, and revoking tokens of either kind."""

from django.contrib import messages
from django.db.models import F, QuerySet
from django.db.models.functions import Lower
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from breaker.store.accounts import tokens as store
from breaker.store.models import Scope, Token
from dashboard.forms.base import posted, refusals_shown_on, render_form
from dashboard.forms.settings import PersonalTokenForm
from dashboard.paging import Page, page_of
from dashboard.scopes import access_of, actor, requires, signed_in
from dashboard.sorting import Column, never_earliest, order_of

COLUMNS = {
    "name": Column("Name", Lower("name")),
    "used": Column("Last used", never_earliest("last_used_at"), is_number=True),
    "maker": Column("Made by", "created_by"),
    "made": Column("Made", "created_at", is_number=True),
    "revoked": Column("Revoked", never_earliest("revoked_at"), is_number=True),
}


def tokens_page(request: HttpRequest, tokens: QuerySet[Token], name: str = "tokens") -> Page[Token]:
    """Those that still work come first."""
    tokens = tokens.select_related("fleet", "only_fleet").order_by(
        F("revoked_at").desc(nulls_first=True), "-id"
    )
    return page_of(request, tokens, order=order_of(request, COLUMNS, name=name))


@requires(Scope.READ)
def tokens(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form, secret = PersonalTokenForm(access_of(request), posted(request)), ""
    if form.is_valid():
        with refusals_shown_on(form):
            _, secret = store.create_for_user(user, by=actor(request), **form.cleaned_data)
            form = PersonalTokenForm(access_of(request))
    page = tokens_page(request, user.tokens.all())
    return render_form(request, "dashboard/tokens.html", form, secret=secret, page=page)


@requires(Scope.READ)
@require_POST
def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    own = signed_in(request).tokens.filter(id=token_id).first()
    token = own or access_of(request).find(Token.objects.all(), Scope.ADMIN, "token", token_id)
    store.revoke(token, actor(request))
    messages.success(request, f"Revoked the token {token}.")
    if token.fleet:
        return redirect("console:fleet", token.fleet.name)
    return redirect("console:tokens") if own else redirect("console:person", token.user_id)
