"""Who is calling. What they may do is for `store.accounts.access` to say."""

from contextlib import suppress

from django.db import Error as DatabaseError
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request

from breaker.engine.errors import Forbidden, Unauthorized
from breaker.store.accounts import tokens
from breaker.store.accounts.access import Access
from breaker.store.models import User


class PersonalToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Access] | None:
        scheme, _, secret = request.headers.get("Authorization", "").strip().partition(" ")
        if scheme.lower() != "bearer":  # a proxy in front of the console may add its own Basic
            return None
        token = tokens.find(secret.strip())
        if token is None:
            raise Unauthorized("This token is unknown or revoked.")
        if token.user is None:
            raise Forbidden("An agent's token works on the agent API only. Use a personal token.")
        if not token.user.is_active:
            raise Unauthorized("This token's owner is deactivated.")
        with suppress(DatabaseError):  # a full disk must not hide what is stopped
            tokens.note_use(token)
        return token.user, Access(token.user, token)


class BrowserSession(SessionAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Access] | None:
        user = request._request.user
        if not isinstance(user, User):
            return None
        _ = request.body  # kept now, since the check may consume it as a form
        try:
            self.enforce_csrf(request._request)  # type: ignore[arg-type]
        except PermissionDenied as refusal:
            detail = f"{refusal.detail} Send the CSRF cookie's value in X-CSRFToken, or use a personal token."
            raise Forbidden(detail, code="csrf_failed") from None
        return user, Access(user)
