"""One's own account."""

from allauth.account import views as allauth
from allauth.account.stages import LoginStageController
from allauth.mfa.base import views as mfa
from allauth.mfa.models import Authenticator
from allauth.mfa.stages import AuthenticateStage
from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy

from breaker.store.accounts import second_factors
from breaker.store.models import Scope
from dashboard.scopes import requires, signed_in

login = allauth.LoginView.as_view(extra_context={"provider": settings.BREAKER_OIDC_NAME})
choose_password = allauth.PasswordResetFromKeyView.as_view(success_url=reverse_lazy("account_login"))


def enter_code(request: HttpRequest) -> HttpResponse:
    """If the authenticator has gone since the first step, allauth's two pages would point at each other."""
    stage = LoginStageController.enter(request, AuthenticateStage.key)
    response: HttpResponse
    if stage and not is_mfa_enabled(stage.login.user, [Authenticator.Type.TOTP]):
        messages.info(request, "Your authenticator was removed. Sign in again, without a code.")
        response = stage.abort()
    else:
        response = mfa.authenticate(request)
    return response


@requires(Scope.READ)
def account(request: HttpRequest) -> HttpResponse:
    factors = {one.type: one for one in Authenticator.objects.filter(user=request.user)}
    codes = factors.get(Authenticator.Type.RECOVERY_CODES)
    context = {
        "totp": factors.get(Authenticator.Type.TOTP),
        "codes_left": len(codes.wrap().get_unused_codes())
        if codes and second_factors.is_readable(codes)
        else 0,
    }
    return render(request, "access/account.html", context)


@requires(Scope.READ)
def change_password(request: HttpRequest) -> HttpResponse:
    """Someone who only has single sign-on must not outlast it by giving themselves a password."""
    if not signed_in(request).has_usable_password():
        return redirect("console:account")
    response: HttpResponse = allauth.password_change(request)
    return response
