import json
from contextlib import suppress
from functools import cached_property
from typing import Any

from django.db import models

from breaker.engine import clock
from breaker.store import locks
from breaker.store.models.fleets import new_stamp


class Installation(models.Model):
    """A single row: the lock on what all fleets share. Take it after a fleet's, never before."""

    audit_number = models.BigIntegerField(default=0)
    audit_head = models.CharField(max_length=64, default="")
    latches_stamp = models.BigIntegerField(
        default=new_stamp, help_text="Changes with kills and revoked tokens."
    )
    trusted_time = models.BigIntegerField(default=0, help_text="Follows the clock, but makes no jump ahead.")
    clock_doubts = models.IntegerField(default=0, help_text="Checks in a row that found it far off.")

    def __str__(self) -> str:
        return "installation"

    @classmethod
    def lock(cls) -> "Installation":
        return locks.outwait(lambda: cls.objects.select_for_update().get_or_create(pk=1)[0])

    @classmethod
    def try_lock(cls, *, wait: bool) -> bool:
        """False if someone else holds it. With `wait`, only the database's time-out gives up."""
        rows = cls.objects.values_list("pk")
        return bool(rows.select_for_update(skip_locked=not wait)) or not rows.exists()


class AuditEntry(models.Model):
    """`text` is what was signed. The columns after `mac` are copies for filtering, and are verified too."""

    number = models.BigIntegerField(primary_key=True)
    format = models.PositiveSmallIntegerField()
    key_id = models.CharField(max_length=16)
    text = models.TextField()
    mac = models.CharField(max_length=64)
    at = models.DateTimeField(db_index=True)
    kind = models.CharField(max_length=64)
    fleet = models.CharField(max_length=64, help_text="Empty if it concerns all fleets, or none.")
    subject = models.TextField()
    actor = models.CharField(max_length=200)
    trip = models.CharField(max_length=32)

    class Meta:
        verbose_name_plural = "audit entries"
        indexes = [
            models.Index(fields=[column, "number"], name=f"audit_{column}")
            for column in ("kind", "fleet", "subject", "actor", "trip")
        ]

    def __str__(self) -> str:
        return f"{self.number}: {self.kind}"

    @cached_property
    def content(self) -> dict[str, Any]:
        """The columns, and `previous`, `via`, `reason` and `data`."""
        content: dict[str, Any] = json.loads(self.text)
        return content

    @cached_property
    def record(self) -> dict[str, Any]:
        """The content, or the columns if the text was damaged. Such an entry must still be shown."""
        with suppress(ValueError, TypeError, KeyError):
            if isinstance(self.content["data"], dict):
                return self.content
        columns = {
            name: getattr(self, name) for name in ("number", "kind", "fleet", "subject", "actor", "trip")
        }
        at = clock.rfc3339(clock.from_datetime(self.at))
        return columns | {"at": at, "data": {"unreadable": self.text}}

    @property
    def reason(self) -> str:
        return str(self.record.get("reason", ""))

    @property
    def via(self) -> str:
        return str(self.record.get("via", ""))

    @property
    def data(self) -> dict[str, Any]:
        return dict(self.record["data"])

    @property
    def approvers(self) -> list[dict[str, str]]:
        """The `actor` and `reason` of each person behind a decision that took several."""
        people = self.data.get("approved_by")
        return people if isinstance(people, list) and len(people) > 1 else []
