from django.db import models
from django.utils import timezone

from breaker.store.models.fleets import Fleet

# The services that keep incidents, by Apprise's names for them.
PAGERS = frozenset({"Pager Duty", "PagerTree", "Opsgenie", "SIGNL4", "Splunk On-Call"})


class Channel(models.Model):
    """Where a fleet's events are sent: to a program as signed webhooks, or to people through Apprise."""

    class Kind(models.TextChoices):
        WEBHOOK = "webhook"
        APPRISE = "apprise"

    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="channels")
    name = models.CharField(max_length=200, blank=True)
    kind = models.CharField(max_length=16, choices=Kind)
    service = models.CharField(max_length=200, help_text="What may be shown of the address.")
    sealed = models.TextField(help_text="The address and the signing secret, encrypted.")
    key_id = models.CharField(max_length=16, help_text="Of the key that sealed them.")
    fingerprint = models.CharField(max_length=64, help_text="The same for channels with the same address.")
    events = models.JSONField(help_text="Audit kinds.")
    remind_minutes = models.PositiveIntegerField(help_text="0 for no reminders.")
    hears_installation = models.BooleanField(
        db_default=True, default=True, help_text="False if whoever added it had a role in single fleets only."
    )
    created_at = models.DateTimeField(default=timezone.now)
    created_by = models.CharField(max_length=200)

    leased_until = models.DateTimeField(null=True, help_text="A sender has it until then, or has died.")
    held_until = models.DateTimeField(null=True, help_text="Until then, only what is urgent goes out.")
    reminded_at = models.DateTimeField(default=timezone.now)
    delivered_at = models.DateTimeField(null=True)
    failures = models.PositiveIntegerField(default=0, help_text="In a row.")
    failing_since = models.DateTimeField(null=True)
    error = models.CharField(max_length=200, blank=True, help_text="In our words, never the receiver's.")

    def __str__(self) -> str:
        return self.name or self.service

    @property
    def is_for_people(self) -> bool:
        return self.kind == self.Kind.APPRISE

    @property
    def is_pager(self) -> bool:
        return self.service in PAGERS

    @property
    def gets_digests(self) -> bool:
        """Chat and e-mail do. Programs and pagers get each event on its own."""
        return self.is_for_people and not self.is_pager


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def pending(self) -> "DeliveryQuerySet":
        return self.filter(delivered_at__isnull=True)


class Delivery(models.Model):
    """One event for one channel. It commits with the change that it tells of."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    entry = models.BigIntegerField(null=True, help_text="The audit entry's number. A reminder has none.")
    # Copied from the entry, so that a digest of thousands need not read them.
    kind = models.CharField(max_length=64)
    subject = models.TextField(blank=True)
    rule = models.TextField(blank=True)
    urgent = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    due_at = models.DateTimeField(default=timezone.now)
    failures = models.PositiveIntegerField(default=0)
    delivered_at = models.DateTimeField(null=True)

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(
                fields=["channel", "-urgent", "id"],
                name="delivery_pending",
                condition=models.Q(delivered_at__isnull=True),
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}".strip()
