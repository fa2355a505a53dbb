"""How allauth behaves here: no sign-up, no mail, and every change through the store."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from breaker.engine.commands import Actor
from breaker.store.accounts import users
from breaker.store.models import User
from dashboard.access import sources

SELF_EVIDENT = ("account/messages/logged_in.txt", "mfa/messages/recovery_codes_generated.txt")


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": "That username and password do not match.",
        "too_many_login_attempts": "Too many failed attempts. Try again in five minutes.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def get_client_ip(self, request: HttpRequest) -> str:
        return sources.source_of(request)

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        """allauth counts by name alone, which would let a stranger lock out whoever is on call."""
        return f"{sources.source_of(request)} {users.spelling(credentials.get('username', ''))}"

    def authenticate(self, request: HttpRequest, **credentials: Any) -> User | None:
        credentials["username"] = users.spelling(credentials.get("username", ""))
        user: User | None = super().authenticate(request, **credentials)
        return user

    def post_login(self, request: HttpRequest, user: User, **options: Any) -> HttpResponse:
        response: HttpResponse = super().post_login(request, user, **options)
        sources.remember_browser(response, user)
        return response

    def set_password(self, user: User, password: str) -> None:
        users.change(user, Actor(user.username, "session"), password=password)

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("console:account")

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        if message_template not in SELF_EVIDENT:
            super().add_message(request, level, message_template, *args, **kwargs)
