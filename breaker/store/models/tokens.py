from django.db import models
from django.utils import timezone

from breaker.store.models.fleets import Fleet
from breaker.store.models.users import User


class Token(models.Model):
    """An agent's, with a fleet, or a person's, with a user. Only a digest of the secret is kept."""

    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=16, help_text="The secret's first characters, to recognise it by.")
    name = models.CharField(max_length=200, blank=True)
    fleet = models.ForeignKey(Fleet, models.CASCADE, null=True, related_name="tokens")
    agent = models.CharField(max_length=200, blank=True, help_text="The one agent that it may speak for.")
    labels = models.JSONField(default=dict, blank=True, help_text="They win over those that an agent sends.")
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="tokens")
    scopes = models.JSONField(default=list)
    only_fleet = models.ForeignKey(
        Fleet, models.CASCADE, null=True, related_name="+", help_text="Limits a personal token to one fleet."
    )
    created_at = models.DateTimeField(default=timezone.now)
    created_by = models.CharField(max_length=200)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="token_has_one_owner",
                condition=models.Q(fleet__isnull=True, user__isnull=False)
                | models.Q(fleet__isnull=False, user__isnull=True),
            )
        ]

    def __str__(self) -> str:
        return self.name or f"{self.hint}…"

    @property
    def effective_scopes(self) -> frozenset[str]:
        """In the whole installation, and never more than its owner's role allows today."""
        return self.user.scopes & set(self.scopes) if self.user and not self.only_fleet_id else frozenset()
