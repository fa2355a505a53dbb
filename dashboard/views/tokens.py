"""Personal tokens, and revoking tokens of either kind."""

from django.contrib import messages
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from breaker.store.accounts import tokens as store
from breaker.store.models import Scope, Token
from dashboard.forms.base import posted, refusals_shown_on, render_form
from dashboard.forms.settings import PersonalTokenForm
from dashboard.paging import Page, page_of
from dashboard.scopes import access_of, actor, requires, signed_in


def tokens_page(request: HttpRequest, tokens: QuerySet[Token]) -> Page[Token]:
    """Those that still work come first."""
    tokens = tokens.select_related("fleet", "only_fleet")
    return page_of(request, tokens.order_by(F("revoked_at").desc(nulls_first=True), "-id"))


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
