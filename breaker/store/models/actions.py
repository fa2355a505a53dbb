from functools import cached_property

from django.db import models
from django.db.models import Q, Value
from django.db.models.functions import Concat, StrIndex

from breaker.engine import clock
from breaker.engine.names import FLEET
from breaker.engine.state.actions import Action, Call
from breaker.store import codec
from breaker.store.models.fleets import FleetRow

_COLUMNS = {"agent": "agent", "run": "run", "action": "name", "target": "target"}


def label_lines(call: Call) -> str:
    """A line of KEY:VALUE each, between newlines, so that SQL can look for one."""
    return "".join(f"\n{key}:{value}" for key, value in call.labels.items()) + "\n" if call.labels else ""


class ActionQuerySet(models.QuerySet["ActionRow"]):
    def through(self, subject: str) -> "ActionQuerySet":
        """The actions that pass a subject's breaker. Only agents and runs have an index."""
        kind, _, name = subject.partition(":")
        if kind == FLEET:
            return self
        if kind in _COLUMNS:
            return self.filter(**{_COLUMNS[kind]: name})
        line = f"\n{subject.removeprefix('labels.')}\n"
        return self.alias(position=StrIndex("labels", Value(line))).filter(position__gt=0)

    def in_flight(self, subject: str = FLEET) -> "ActionQuerySet":
        """Permits that have run out are left out, however many of them wait to be recorded."""
        permits = self.filter(open_until__gt=clock.now())
        kind, _, name = subject.partition(":")
        if kind == "agent":  # an expression, or SQLite would walk the agent's whole history
            return permits.alias(who=Concat("agent", Value(""), output_field=models.TextField())).filter(
                who=name
            )
        return permits.through(subject)


class ActionRow(FleetRow):
    key = models.TextField(help_text="The action's id.")
    number = models.BigIntegerField(help_text="When the server first heard of it; unique in the fleet.")
    at = models.BigIntegerField()
    agent = models.TextField()
    run = models.TextField(null=True)  # noqa: DJ001 - keeps actions with no run out of the index
    name = models.TextField()
    kind = models.TextField()
    target = models.TextField()
    labels = models.TextField(help_text="A line of KEY:VALUE each, between newlines.")
    outcome = models.TextField(help_text='Or "open" or "lost"; empty for an anomaly.')
    open_until = models.BigIntegerField(null=True, help_text="When it expires, while it is in flight.")

    objects = ActionQuerySet.as_manager()

    class Meta:
        db_table = "store_action"
        constraints = [models.UniqueConstraint(fields=["fleet", "key"], name="action_key")]
        indexes = [
            models.Index(fields=["fleet", "number"], name="action_number"),
            models.Index(fields=["fleet", "agent", "number"], name="action_agent"),
            models.Index(
                fields=["fleet", "run", "number"], name="action_run", condition=Q(run__isnull=False)
            ),
            models.Index(fields=["fleet", "number"], name="action_handoff", condition=Q(kind="handoff")),
            models.Index(fields=["fleet", "run", "at"], name="action_ledger", condition=Q(kind="handoff")),
            models.Index(
                fields=["fleet", "open_until", "agent"],
                name="action_open",
                condition=Q(open_until__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return self.key

    @cached_property
    def action(self) -> Action:
        return codec.ACTION.load(self.data)
