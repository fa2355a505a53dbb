"""People's roles in single fleets. Every change is logged in that fleet."""

from django.db import transaction
from django.db.models import QuerySet

from breaker.engine.commands import Actor
from breaker.engine.errors import Invalid, NotFound
from breaker.store import audit
from breaker.store.models import Fleet, Installation, Membership, Role, User


def of(fleet: Fleet) -> QuerySet[Membership]:
    return fleet.members.select_related("user")


def get(fleet: Fleet, user: User) -> Membership:
    if member := of(fleet).filter(user=user).first():
        return member
    raise NotFound(f"{user.username} is not a member of {fleet.name}.", field="user")


def set_role(fleet: Fleet, user: User, role: str, by: Actor) -> tuple[Membership, bool]:
    """Also says whether the member is new."""
    role = role.strip().lower()
    if role not in Role.values:
        raise Invalid(f"The role must be one of {', '.join(Role.values)}.", field="role")
    with transaction.atomic():
        Installation.lock()
        member, is_new = fleet.members.get_or_create(user=user, defaults={"role": role})
        if is_new or member.role != role:
            member.role = role
            member.save()
            audit.record("member_changed", by, fleet=fleet.name, user=user.username, role=role)
    return member, is_new


@transaction.atomic
def remove(fleet: Fleet, user: User, by: Actor) -> None:
    """The agent tokens that they made keep working: `tokens.made_by` lists them."""
    Installation.lock()
    get(fleet, user).delete()
    audit.record("member_removed", by, fleet=fleet.name, user=user.username)
