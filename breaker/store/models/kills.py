from django.db import models

from breaker.store.models.fleets import Fleet


class KillQuerySet(models.QuerySet["Kill"]):
    def engaged(self) -> "KillQuerySet":
        return self.filter(released_at__isnull=True)

    def covering(self, fleet: Fleet) -> "KillQuerySet":
        return self.filter(models.Q(fleet=fleet) | models.Q(fleet__isnull=True))

    def real(self) -> "KillQuerySet":
        return self.exclude(fleet__throwaway=True)


class Kill(models.Model):
    """One actor's pull of the kill switch. With no fleet it covers all of them, later ones too."""

    id = models.CharField(primary_key=True, max_length=32)
    fleet = models.ForeignKey(Fleet, models.CASCADE, null=True, related_name="kills")
    subject = models.TextField()
    at = models.DateTimeField()
    actor = models.CharField(max_length=200)
    via = models.CharField(max_length=200)
    reason = models.TextField(blank=True)
    released_at = models.DateTimeField(null=True, db_index=True)
    released_by = models.CharField(max_length=200, blank=True)
    release_reason = models.TextField(blank=True)

    objects = KillQuerySet.as_manager()

    def __str__(self) -> str:
        return f"kill of {self.subject} by {self.actor}"
