from django.db import models
from django.db.models import OuterRef, Subquery
from django.utils import timezone

from breaker.store.models.fleets import Fleet


class DrillQuerySet(models.QuerySet["Drill"]):
    def failing(self) -> "DrillQuerySet":
        """Each fleet's latest drill, if it failed."""
        latest = Drill.objects.filter(fleet=OuterRef("id")).order_by("-id").values("id")[:1]
        ids = Fleet.objects.annotate(latest=Subquery(latest)).values("latest")
        return self.filter(id__in=ids, passed=False).select_related("fleet")


class Drill(models.Model):
    """One proof of the live installation, on a throwaway copy of the fleet's policy."""

    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="drills", db_index=False)
    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=200)
    policy_version = models.PositiveIntegerField()
    passed = models.BooleanField()
    summary = models.TextField()
    checks = models.JSONField(help_text="A name, a result (passed, failed or skipped) and a detail each.")

    objects = DrillQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["fleet", "id"], name="drill_fleet")]

    def __str__(self) -> str:
        return self.summary


class DrillSchedule(models.Model):
    class Every(models.IntegerChoices):
        HOUR = 1, "Every hour"
        DAY = 24, "Every day"
        WEEK = 168, "Every week"

    fleet = models.OneToOneField(Fleet, models.CASCADE, primary_key=True, related_name="drill_schedule")
    every_hours = models.PositiveSmallIntegerField(choices=Every)
    due_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.get_every_hours_display()
