from functools import cached_property

from django.db import models

from breaker.engine import clock
from breaker.engine.state.holds import UNFINISHED, Hold
from breaker.store import codec
from breaker.store.models.fleets import FleetRow


class HoldQuerySet(models.QuerySet["HoldRow"]):
    def in_states(self, *states: str) -> "HoldQuerySet":
        """By the clock, as `Hold.state_at` goes."""
        named = models.Q(state__in=states)
        lapsed = models.Q(state__in=UNFINISHED, lapses_at__lte=clock.now())
        return self.filter(named | lapsed if "expired" in states else named & ~lapsed)

    def real(self) -> "HoldQuerySet":
        return self.filter(fleet__throwaway=False)

    def waiting(self) -> "HoldQuerySet":
        return self.filter(state="waiting", lapses_at__gt=clock.now())

    def brief(self) -> "HoldQuerySet":
        """Without the arguments, which can be most of a row."""
        return self.defer("arguments")


class HoldRow(FleetRow):
    id = models.CharField(primary_key=True, max_length=32)
    binding = models.CharField(max_length=64, help_text="The same for asks with the same content.")
    agent = models.TextField()
    call = models.TextField(db_default="", help_text="The action's name.")
    rule = models.TextField(db_default="")
    state = models.CharField(max_length=16)
    at = models.DateTimeField()
    lapses_at = models.BigIntegerField(null=True, help_text="While it waits, or is approved and unused.")
    arguments = models.TextField(help_text="As JSON, encrypted. Empty if they are unknown.")

    objects = HoldQuerySet.as_manager()

    class Meta:
        db_table = "store_hold"
        indexes = [
            models.Index(fields=["fleet", "binding", "at"], name="hold_binding"),
            models.Index(fields=["state", "at"], name="hold_state"),
            models.Index(fields=["at"], name="hold_at"),
            models.Index(
                fields=["fleet", "lapses_at"], name="hold_lapses", condition=models.Q(lapses_at__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return f"{self.id} ({self.state})"

    @cached_property
    def hold(self) -> Hold:
        return codec.HOLD.load(self.data)
