import json
from datetime import datetime, timedelta
from typing import Any

from django.db import models
from django.utils import timezone

from breaker.store.models.users import User

KEPT_FOR = timedelta(days=7)


class StoredAnswerQuerySet(models.QuerySet["StoredAnswer"]):
    def lapsed(self, now: datetime) -> "StoredAnswerQuerySet":
        return self.filter(at__lt=now - KEPT_FOR)


class StoredAnswer(models.Model):
    """What a person's decision was answered, under the Idempotency-Key that came with it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=64, help_text="A digest of the key.")
    request = models.CharField(max_length=64, help_text="A digest of what was asked.")
    at = models.DateTimeField(default=timezone.now, db_index=True)
    status = models.PositiveSmallIntegerField(null=True, help_text="Null until the answer is whole.")
    text = models.TextField(default="{}", help_text="JSON as text: PostgreSQL's own type cannot hold a NUL.")

    objects = StoredAnswerQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="answer_key")]

    def __str__(self) -> str:
        return self.key

    @property
    def body(self) -> Any:
        return json.loads(self.text)

    @body.setter
    def body(self, value: Any) -> None:
        self.text = json.dumps(value)
