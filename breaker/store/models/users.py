from django.contrib.auth.models import AbstractUser
from django.db import models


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

    role = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)

    @property
    def scopes(self) -> frozenset[str]:
        return Role(self.role).scopes if self.is_active else frozenset()
