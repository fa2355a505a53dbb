"""People's accounts. Every change is logged."""

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from breaker.engine.commands import SYSTEM, Actor
from breaker.engine.errors import Conflict, Invalid, NotFound
from breaker.store import audit
from breaker.store.models import Role, User


def get(name: str) -> User:
    try:
        return User.objects.get(username=_spelling(audit.storable(name)))
    except User.DoesNotExist:
        raise NotFound(f'There is no user named "{name}".', field="user") from None


def create(name: str, role: str, password: str | None, by: Actor, email: str = "") -> User:
    """With no password, the user can only use tokens or single sign-on."""
    user = User(username=_spelling(name), role=_role(role), email=email.strip())
    if user.username == SYSTEM.name:
        raise Invalid(
            f'"{SYSTEM.name}" is the name that the audit log gives Breaker itself.', field="username"
        )
    _set_password(user, password)
    try:
        user.clean_fields()
        with transaction.atomic():
            user.save()
            audit.record("user_created", by, user=user.username, role=user.role)
    except ValidationError as error:
        field, messages = next(iter(error.message_dict.items()))
        raise Invalid(f"{field}: {messages[0]}", field=field) from None
    except IntegrityError:
        raise Conflict(f'There is already a user named "{user.username}".', field="username") from None
    return user


def change(
    user: User, by: Actor, *, role: str | None = None, active: bool | None = None, password: str | None = None
) -> None:
    changes: dict[str, object] = {}
    if role is not None and _role(role) != user.role:
        user.role = changes["role"] = _role(role)
    if active is not None and active != user.is_active:
        user.is_active = changes["is_active"] = active
    if password is not None:
        _set_password(user, password)
        changes["password"] = "changed"  # noqa: S105
    if changes:
        with transaction.atomic():
            user.save(update_fields=list(changes))
            audit.record("user_changed", by, user=user.username, changes=changes)


def _spelling(name: str) -> str:
    return str(User.normalize_username(name.strip())).lower()


def _role(text: str) -> str:
    role = text.strip().lower()
    if role not in Role.values:
        raise Invalid(f"The role must be one of {', '.join(Role.values)}.", field="role")
    return role


def _set_password(user: User, password: str | None) -> None:
    if password is not None:
        try:
            validate_password(password, user)
        except ValidationError as error:
            raise Invalid(" ".join(error.messages), field="password") from None
    user.set_password(password)
