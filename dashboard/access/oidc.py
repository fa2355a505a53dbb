"""Single sign-on with OpenID Connect, for people whom an administrator has already added."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn
from urllib.parse import urlsplit

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from requests import RequestException

from breaker.engine.errors import BreakerError
from breaker.store.accounts import users
from dashboard.access import sign_ins

FAILED = "Single sign-on did not work. Try again, or use your password."


class SingleSignOnAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return False

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        if sociallogin.state.get("process", "login") != "login":
            _refuse(request, FAILED)
        emails = [
            each.email
            for each in sociallogin.email_addresses
            if each.verified or settings.BREAKER_OIDC_TRUST_EMAIL
        ]
        if not emails:
            _refuse(request, "Your provider did not send a verified email address, so you are not signed in.")
        try:
            identity = users.identify(emails[0], sociallogin.account.provider, sociallogin.account.uid)
        except BreakerError as error:
            _refuse(request, error.detail)
        sociallogin.account, sociallogin.user = identity, identity.user

    def on_authentication_error(self, request: HttpRequest, provider: Any, **details: Any) -> None:
        cause = details.get("exception") or request.GET.get("error") or "the attempt was stale"
        _refuse(request, FAILED, repr(cause))


def at_public_address(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """The provider knows us by BREAKER_URL, whatever a proxy made of the Host header. It may also be down."""

    @wraps(view)
    def wrapper(request: HttpRequest, provider_id: str = "sso") -> HttpResponse:
        request.META["HTTP_HOST"] = urlsplit(settings.BREAKER_URL).netloc
        try:
            return view(request, provider_id)
        except (RequestException, KeyError) as error:  # KeyError: its answer lacks a field
            return _back_to_sign_in(request, FAILED, repr(error))

    return wrapper


def _refuse(request: HttpRequest, why: str, cause: str = "") -> NoReturn:
    raise ImmediateHttpResponse(_back_to_sign_in(request, why, cause))


def _back_to_sign_in(request: HttpRequest, why: str, cause: str) -> HttpResponse:
    """The person reads `why`. Only the log gets the `cause`."""
    sign_ins.refused(request, "", "single sign-on", cause or why)
    messages.error(request, why)
    return redirect("account_login")
