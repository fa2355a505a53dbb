from functools import cached_property

from django.db import models

from breaker.engine.state.subjects import Subject
from breaker.store import codec
from breaker.store.models.fleets import FleetRow


class SubjectRow(FleetRow):
    name = models.TextField()
    kind = models.TextField(help_text='"agent" for "agent:billing".')
    seen_at = models.BigIntegerField(help_text="Rounded down to the minute, which spares its index.")
    near_at = models.BigIntegerField(null=True)
    agent = models.TextField(db_default="", help_text="Of a run: the one that began its latest action.")
    actions = models.BigIntegerField(db_default=0)
    errors = models.BigIntegerField(db_default=0)
    spend = models.FloatField(db_default=0, help_text="Only for sorting. `data` has the exact figure.")

    class Meta:
        db_table = "store_subject"
        constraints = [models.UniqueConstraint(fields=["fleet", "name"], name="subject_name")]
        indexes = [
            models.Index(fields=["fleet", "kind", "seen_at"], name="subject_seen"),
            models.Index(fields=["near_at"], name="subject_near", condition=models.Q(near_at__isnull=False)),
            models.Index(
                fields=["fleet", "near_at"],
                name="subject_fleet_near",
                condition=models.Q(near_at__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def subject(self) -> Subject:
        return codec.SUBJECT.load(self.data)


class MarkRow(FleetRow):
    key = models.CharField(max_length=32)
    subject = models.TextField()
    keep_until = models.BigIntegerField(help_text="After this the engine ignores it, so it may be deleted.")

    class Meta:
        db_table = "store_mark"
        constraints = [models.UniqueConstraint(fields=["fleet", "key"], name="mark_key")]
        indexes = [
            models.Index(fields=["fleet", "keep_until"], name="mark_lapse"),
            models.Index(fields=["fleet", "subject"], name="mark_subject"),
        ]

    def __str__(self) -> str:
        return self.key
