"""Who may do what, and in which fleet. The API and the console ask here, and nowhere else.

To someone with no role in a fleet, the fleet and all that it holds do not exist: `NotFound`, with the same
words as for a mistyped name. Too low a role is `Forbidden`.
"""

from functools import cached_property
from typing import Any, TypeVar

from django.db.models import Model, Q, QuerySet

from breaker.engine.commands import Actor
from breaker.engine.errors import Forbidden, NotFound
from breaker.store.free_text import storable
from breaker.store.models import AuditEntry, Fleet, Kill, Membership, Role, Scope, Token, User
from breaker.store.models.kills import KillQuerySet

Row = TypeVar("Row", bound=Model)
Rows = TypeVar("Rows", bound=QuerySet[Any])


class Access:
    """What a person may do, through a personal token or else a session. Make one for each request."""

    def __init__(self, user: User, token: Token | None = None) -> None:
        self.user = user
        self.token = token
        self._only_fleet_id = token.only_fleet_id if token else None

    @property
    def actor(self) -> Actor:
        return Actor(self.user.username, f"token:{self.token.id}" if self.token else "session")

    # What they may do

    @property
    def sees_every_fleet(self) -> bool:
        """Whether they act with a role in the whole installation."""
        return self.sees(None)

    def sees(self, fleet: Fleet | int | None) -> bool:
        """Whether they have any role there."""
        return bool(self._role_scopes(fleet))

    def scopes_in(self, fleet: Fleet | int | None) -> frozenset[str]:
        """In a fleet or the fleet with this id. None is the installation: what belongs to no one fleet."""
        return self._within_token(self._role_scopes(fleet))

    @property
    def scopes_anywhere(self) -> frozenset[str]:
        """Someone with no role at all may still read, and finds nothing."""
        places = [self._only_fleet_id] if self._only_fleet_id else [None, *self._roles]
        reading = frozenset([Scope.READ.value] if self.user.is_active else [])
        return self._within_token(reading.union(*map(self._role_scopes, places)))

    # Lists

    def fleets(self, scope: str = Scope.READ) -> QuerySet[Fleet]:
        """Those in which they have the scope, without drills' fleets."""
        return self.filter(Fleet.objects.real(), scope, field="id")

    def filter(self, rows: Rows, scope: str = Scope.READ, *, field: str = "fleet_id") -> Rows:
        """The rows of fleets in which they have the scope. `field` leads from a row to its fleet's id."""
        if scope in self.scopes_in(None):
            return rows
        return rows.filter(**{f"{field}__in": self._fleet_ids(scope)})

    def kills(self) -> KillQuerySet:
        """A kill of all fleets shows to everyone."""
        if self.sees_every_fleet:
            return Kill.objects.all()
        return Kill.objects.filter(Q(fleet=None) | Q(fleet__in=self._fleet_ids(Scope.READ)))

    def audit_entries(self) -> QuerySet[AuditEntry]:
        """Entries that name no fleet are for the installation's roles."""
        if Scope.READ in self.scopes_in(None):
            return AuditEntry.objects.all()
        return AuditEntry.objects.filter(fleet__in=self.fleets().values("name"))

    # One thing

    def fleet(self, name: str, scope: str = Scope.READ) -> Fleet:
        name = storable(name).lower()
        fleet = Fleet.objects.filter(name=name).first()
        if fleet is None or not self.sees(fleet):
            raise NotFound(f'There is no fleet named "{name[:64]}".', field="fleet")
        self.require(scope, fleet)
        return fleet

    def fleet_to_save(self, name: str) -> Fleet | None:
        """None for a new fleet, which takes an administrator of the installation."""
        if self.sees_every_fleet and not Fleet.objects.filter(name=storable(name).lower()).exists():
            self.require(Scope.ADMIN, None)
            return None
        return self.fleet(name, Scope.ADMIN)

    def find(self, rows: QuerySet[Row], scope: str, noun: str, key: str | int) -> Row:
        """The row with this primary key, if they have the scope in its fleet."""
        row = rows.filter(pk=storable(key) if isinstance(key, str) else key).first()
        fleet_id = getattr(row, "fleet_id", None)
        if row is None or not self.sees(fleet_id):
            raise NotFound(f"There is no such {noun}.")
        self.require(scope, fleet_id)
        return row

    def kill(self, kill_id: str, scope: str = Scope.READ) -> Kill:
        """Everyone may read a kill of all fleets. Only the installation's operators release it."""
        rows = Kill.objects.select_related("fleet")
        kill = rows.filter(id=storable(kill_id), fleet=None).first()
        if kill is None:
            return self.find(rows, scope, "kill", kill_id)
        if scope == Scope.READ:
            self.require_anywhere(scope)
        else:
            self.require(scope, None)
        return kill

    # Checks

    def require(self, scope: str, fleet: Fleet | int | None) -> None:
        """For a fleet that they are known to see, or with None for the installation."""
        if scope in self.scopes_in(fleet):
            return
        if scope in self._role_scopes(fleet):
            raise Forbidden(f'This token does not have the scope "{scope}".')
        if fleet is None and self._only_fleet_id:
            raise Forbidden("This token is for one fleet, and this concerns the whole installation.")
        raise _needs_role(scope, " in the whole installation" if fleet is None else " in this fleet")

    def require_anywhere(self, scope: str) -> None:
        """For a list, or before the fleet is known."""
        if scope in self.scopes_anywhere:
            return
        if self.token and scope not in self.token.scopes:
            raise Forbidden(f'This token does not have the scope "{scope}".')
        raise _needs_role(scope, "")

    @cached_property
    def _roles(self) -> dict[int, str]:
        if self.user.role == Role.ADMIN:  # no role in a fleet is higher
            return {}
        return dict(Membership.objects.filter(user=self.user).values_list("fleet_id", "role"))

    def _role_scopes(self, fleet: Fleet | int | None) -> frozenset[str]:
        """Of the installation's role and the fleet's, the higher counts."""
        fleet_id = fleet.id if isinstance(fleet, Fleet) else fleet
        if not self.user.is_active or self._only_fleet_id not in (None, fleet_id):
            return frozenset()
        role = self._roles.get(fleet_id) if fleet_id else None
        return self.user.scopes | Role(role).scopes if role else self.user.scopes

    def _within_token(self, scopes: frozenset[str]) -> frozenset[str]:
        return scopes.intersection(self.token.scopes) if self.token else scopes

    def _fleet_ids(self, scope: str) -> list[int]:
        candidates = [self._only_fleet_id] if self._only_fleet_id else self._roles
        return [fleet_id for fleet_id in candidates if scope in self.scopes_in(fleet_id)]


def people_with(scope: str, fleet: Fleet | int | None) -> QuerySet[User]:
    """The active people who have the scope in a fleet, or with None in the whole installation."""
    roles = [role for role in Role if scope in role.scopes]
    allowed = Q(role__in=roles)
    if fleet is not None:
        allowed |= Q(id__in=Membership.objects.filter(fleet=fleet, role__in=roles).values("user"))
    return User.objects.filter(allowed, is_active=True)


def _needs_role(scope: str, where: str) -> Forbidden:
    least = next(role for role in Role if scope in role.scopes)
    return Forbidden(f'This needs the role {least.value}{where}, which has the scope "{scope}".')
