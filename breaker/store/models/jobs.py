from django.db import models
from django.utils import timezone


class JobRun(models.Model):
    """How a background job last went, and when it is next due."""

    name = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)
    succeeded_at = models.DateTimeField(null=True)
    error = models.CharField(max_length=200, blank=True, help_text="The exception's kind, while it fails.")

    def __str__(self) -> str:
        return self.name
