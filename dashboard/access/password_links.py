"""The links with which people choose a password, when they are invited or after a reset."""

from allauth.account.utils import user_pk_to_url_str
from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator, default_token_generator
from django.urls import reverse

from breaker.store.models import User


class LinkTokens(PasswordResetTokenGenerator):
    """A deactivation ends a link for good. A new address does not, since links are not sent by mail."""

    def check_token(self, user: User | None, token: str | None) -> bool:
        if user is None or not user.is_active:
            return False
        if super().check_token(user, token):
            return True
        # Release 1.0 made its links with Django's own generator.
        return user.active_changed_at is None and default_token_generator.check_token(user, token)

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        times = [time and time.timestamp() for time in (user.last_login, user.active_changed_at)]
        return f"{user.pk} {user.password} {times} {timestamp}"


def link_for(user: User) -> str:
    parts = [user_pk_to_url_str(user), LinkTokens().make_token(user)]
    return settings.BREAKER_URL + reverse("account_reset_password_from_key", args=parts)
