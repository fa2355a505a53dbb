"""Personal tokens, and revoking tokens of either kind."""

from django.contrib import messages
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from breaker.store import tokens as store
from breaker.store.models import Scope, Token
from dashboard.manage.forms import PersonalTokenForm, posted, refusals_shown_on
from dashboard.manage.pages import page_of, render_form, signed_in
from dashboard.scopes import actor, check, requires


def in_order(tokens: QuerySet[Token]) -> QuerySet[Token]:
    """Those that still work come first."""
    return tokens.order_by(F("revoked_at").desc(nulls_first=True), "-id")


@requires(Scope.READ)
def tokens(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form, secret = PersonalTokenForm(user, posted(request)), ""
    if form.is_valid():
        with refusals_shown_on(form):
            _, secret = store.create_for_user(user, by=actor(request), **form.cleaned_data)
            form = PersonalTokenForm(user)
    page = page_of(request, in_order(user.tokens.all()))
    return render_form(request, "manage/tokens.html", form, secret=secret, page=page, tab="tokens")


@requires(Scope.READ)
@require_POST
def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(Token.objects.select_related("fleet", "user"), id=token_id)
    is_own = token.user == request.user
    if not is_own:
        check(request, Scope.ADMIN)
    store.revoke(token, actor(request))
    messages.success(request, f"Revoked the token {token}.")
    if token.fleet:
        return redirect("console:fleet", token.fleet.name)
    return redirect("console:tokens") if is_own else redirect("console:person", token.user_id)
