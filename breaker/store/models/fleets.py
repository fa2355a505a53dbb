import secrets

from django.db import models
from django.utils import timezone

from breaker.engine.clock import NEVER
from breaker.engine.policy import model


def new_stamp() -> int:
    """Random rather than counted, so that a rolled-back or restored value is never reached again."""
    return secrets.randbits(62)


class FleetQuerySet(models.QuerySet["Fleet"]):
    def real(self) -> "FleetQuerySet":
        return self.filter(throwaway=False)


class Fleet(models.Model):
    """Agents under one policy. Its row is the lock on all of their state."""

    name = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    throwaway = models.BooleanField(default=False, help_text="Made for a drill, and hidden from people.")
    policy_version = models.PositiveIntegerField(default=0)
    clock = models.BigIntegerField(default=0, help_text="The latest instant used, so time never goes back.")
    next_expiry = models.BigIntegerField(default=NEVER, help_text="No permit or probe ends before this.")
    rewound_at = models.BigIntegerField(default=0, help_text="When the clock was last found to be set back.")
    rewound_by = models.BigIntegerField(default=0, help_text="By how much.")
    rewinding = models.BooleanField(default=False, help_text="Some rows may still be dated in the future.")
    # Each stamp changes with what it names, which tells a process whether its cached copy still holds.
    state_stamp = models.BigIntegerField(default=new_stamp)
    policy_stamp = models.BigIntegerField(default=new_stamp)
    trips_stamp = models.BigIntegerField(default=new_stamp)
    counts = models.TextField(default="{}", help_text="How often it gave each answer, in JSON.")

    objects = FleetQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class PolicyVersion(models.Model):
    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="policies", db_index=False)
    number = models.PositiveIntegerField()
    format = models.PositiveSmallIntegerField(default=model.FORMAT)
    text = models.TextField()
    slots = models.JSONField(help_text="Where each meter is kept in a subject's row, by what it counts.")
    author = models.CharField(max_length=200)
    reason = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["fleet", "number"], name="policy_number")]

    def __str__(self) -> str:
        return f"version {self.number}"


class FleetRow(models.Model):
    """A row of the engine's, in `data`. Its other columns are copies, kept for finding it.

    The foreign key is not enforced: checking it would cost every decision, and the fleet is locked anyway.
    """

    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="+", db_index=False, db_constraint=False)
    data = models.TextField()

    class Meta:
        abstract = True
