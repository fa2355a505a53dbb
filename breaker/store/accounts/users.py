"""People's accounts. Every change is logged."""

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from breaker.engine.commands import SYSTEM, Actor
from breaker.engine.errors import Conflict, Forbidden, Invalid, NotFound
from breaker.engine.wording import quoted
from breaker.store import audit
from breaker.store.accounts import tokens
from breaker.store.accounts.access import people_with
from breaker.store.free_text import storable
from breaker.store.models import Installation, Role, Scope, User
from breaker.store.models.users import NO_ROLE


def spelling(name: str) -> str:
    return str(User.normalize_username(storable(name))).lower()


def get(name: str) -> User:
    try:
        return User.objects.get(username=spelling(name))
    except User.DoesNotExist:
        raise NotFound(f"There is no user named {quoted(name)}.", field="user") from None


def count_with(scope: str) -> int:
    """In the whole installation."""
    return people_with(scope, None).count()


def create(name: str, role: str, password: str | None, by: Actor, email: str = "") -> User:
    """With no password, the user can only use tokens or single sign-on."""
    user = User(username=spelling(name), role=_role(role), email=_address(email))
    if user.username == SYSTEM.name:
        raise Invalid(
            f'"{SYSTEM.name}" is the name that the audit log gives Breaker itself.', field="username"
        )
    _set_password(user, password)
    with transaction.atomic():
        Installation.lock()
        _validate(user)
        user.save()
        audit.record("user_created", by, user=user.username, role=user.role, email=user.email or None)
    return user


def change(
    user: User,
    by: Actor,
    *,
    role: str | None = None,
    active: bool | None = None,
    email: str | None = None,
    password: str | None = None,
) -> None:
    """A new password ends the user's sessions. The last active administrator stays one.

    Deactivation ends their sessions, links, approvals and personal tokens for good.
    """
    wanted = {
        "role": None if role is None else _role(role),
        "is_active": active,
        "email": None if email is None else _address(email),
    }
    if password is not None:
        _set_password(user, password)  # slow, so before the lock
    with transaction.atomic():
        Installation.lock()  # or two administrators could demote each other at once
        stored = User.objects.get(id=user.id)
        was_admin = Scope.ADMIN in stored.scopes
        changes = {key: new for key, new in wanted.items() if new not in (None, getattr(stored, key))}
        for field, value in changes.items():
            setattr(stored, field, value)
        if was_admin and Scope.ADMIN not in stored.scopes and count_with(Scope.ADMIN) == 1:
            detail = f"{user.username} is the only administrator. Make someone else one first."
            raise Conflict(detail, code="last_admin", field="role")
        if "email" in changes:
            _validate(stored)
            SocialAccount.objects.filter(user=user).delete()
        if password is not None:
            stored.password, changes["password"] = user.password, "changed"
        if "is_active" in changes:  # both ways, for those whom an earlier release deactivated
            stored.active_changed_at = timezone.now()
            for token in stored.tokens.filter(revoked_at=None):
                tokens.revoke(token, by)
        if changes:
            stored.save(update_fields=[*changes, "active_changed_at"])
            note_change(user, by, **changes)
    user.refresh_from_db()


@transaction.atomic
def reset_sign_in(user: User, by: Actor) -> None:
    """Forget the password and the single sign-on identity, which also ends the user's sessions."""
    user.set_unusable_password()
    user.save(update_fields=["password"])
    SocialAccount.objects.filter(user=user).delete()
    note_change(user, by, password="reset")  # noqa: S106


@transaction.atomic
def remove_second_factor(user: User, by: Actor) -> bool:
    """For a lost authenticator. False if the user had none."""
    removed, _ = Authenticator.objects.filter(user=user).delete()
    if removed:
        note_change(user, by, totp="removed")
    return bool(removed)


@transaction.atomic
def identify(email: str, provider: str, subject: str) -> SocialAccount:
    """The user whom a provider vouches for. The first sign-in pins its subject, as addresses get reused."""
    Installation.lock()
    email = _address(email)
    user = User.objects.exclude(email="").filter(email=email, is_active=True).first()
    if user is None:
        raise Forbidden(f"No active user has the address {email}. Ask an administrator to add you.")
    identities = SocialAccount.objects.filter(provider=provider)
    if known := identities.filter(user=user, uid=subject).first():
        return known
    if identities.filter(user=user).exists() or identities.filter(uid=subject).exists():
        raise Forbidden(f"{email} has signed in as somebody else before. Ask an administrator for a reset.")
    note_change(user, Actor(user.username, "session"), single_sign_on="linked")
    return identities.create(user=user, provider=provider, uid=subject)


def note_change(user: User, by: Actor, **changes: object) -> None:
    audit.record("user_changed", by, user=user.username, changes=changes)


def _role(text: str) -> str:
    role = text.strip().lower()
    if role not in (*Role.values, NO_ROLE):
        raise Invalid(f"The role must be one of {', '.join(Role.values)}, or {NO_ROLE}.", field="role")
    return role


def _address(email: str) -> str:
    return storable(email).lower()


def _validate(user: User) -> None:
    try:
        user.clean_fields()
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise Invalid(f"{field}: {messages[0]}", field=field) from None
    others = User.objects.exclude(id=user.id) if user.id else User.objects.all()
    if others.filter(username=user.username).exists():
        raise Conflict(f'There is already a user named "{user.username}".', field="username")
    if user.email and (owner := others.filter(email=user.email).first()):
        raise Conflict(f"{owner.username} already has the address {user.email}.", field="email")


def _set_password(user: User, password: str | None) -> None:
    if password is not None:
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise Invalid(" ".join(error.messages), field="password") from None
    user.set_password(password)
