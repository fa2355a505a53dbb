from django.contrib.auth.models import AbstractUser
from django.db import models

from breaker.store.models.fleets import Fleet

NO_ROLE = "none"


class Scope(models.TextChoices):
    READ = "read"
    STOP = "stop"
    RESUME = "resume"
    ADMIN = "admin"


class Role(models.TextChoices):
    """In order: each may do one thing more than the role before it."""

    VIEWER = "viewer"
    ONCALL = "oncall", "On call"
    OPERATOR = "operator"
    ADMIN = "admin"

    @property
    def scopes(self) -> frozenset[str]:
        return frozenset(Scope.values[: Role.values.index(self) + 1])


class User(AbstractUser):
    """Never renamed or deleted, only deactivated: the audit log and approvals know people by name."""

    role = models.CharField(
        max_length=16,
        choices=[*Role.choices, (NO_ROLE, "None")],
        default=Role.VIEWER,
        help_text="In the whole installation.",
    )
    active_changed_at = models.DateTimeField(
        null=True, blank=True, help_text="Sessions, links and approvals from before this no longer count."
    )

    @property
    def scopes(self) -> frozenset[str]:
        """In the whole installation. `accounts.access` adds what they may do in single fleets."""
        return Role(self.role).scopes if self.is_active and self.role != NO_ROLE else frozenset()

    def get_session_auth_hash(self) -> str:
        """A session ends when this changes, so none outlives a deactivation."""
        since = f":{self.active_changed_at.timestamp()}" if self.active_changed_at else ""
        return super().get_session_auth_hash() + since


class Membership(models.Model):
    """A person's role in one fleet."""

    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="members", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["fleet", "user"], name="one_role_in_a_fleet")]

    def __str__(self) -> str:
        return f"{self.user} in {self.fleet}"
