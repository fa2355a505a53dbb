from functools import cached_property

from django.db import models

from breaker.engine.state.trips import CURRENT, Trip
from breaker.store import codec
from breaker.store.models.fleets import FleetRow


class TripQuerySet(models.QuerySet["TripRow"]):
    def current(self) -> "TripQuerySet":
        """Those that hold a breaker open or half open."""
        return self.filter(state__in=CURRENT)

    def real(self) -> "TripQuerySet":
        return self.filter(fleet__throwaway=False)

    def brief(self) -> "TripQuerySet":
        """Without the evidence, which is most of a row."""
        return self.defer("evidence_data")


class TripRow(FleetRow):
    id = models.CharField(primary_key=True, max_length=32)
    subject = models.TextField()
    state = models.CharField(max_length=16)
    at = models.DateTimeField()
    rule = models.TextField(help_text="Empty for a pause.")
    target = models.TextField(help_text="The target of the failed action that caused it, for grouping.")
    sentence = models.TextField(db_default="", help_text="What happened, for searching and sorting.")
    resumed_by = models.TextField(db_default="", help_text="Their names, for searching and sorting.")
    acknowledged = models.BooleanField()
    false_alarm = models.BooleanField()
    probe_until = models.BigIntegerField(null=True, help_text="When its probe ends, while one runs.")
    evidence_data = models.TextField()

    objects = TripQuerySet.as_manager()

    class Meta:
        db_table = "store_trip"
        indexes = [
            models.Index(fields=["fleet", "subject", "at"], name="trip_subject"),
            models.Index(fields=["state", "at"], name="trip_state"),
            models.Index(fields=["at"], name="trip_at"),
            models.Index(
                fields=["fleet", "probe_until"],
                name="trip_probe",
                condition=models.Q(probe_until__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.subject} ({self.state})"

    @cached_property
    def trip(self) -> Trip:
        return codec.TRIP.load(self.data)

    @cached_property
    def evidence(self) -> codec.Evidence:
        return codec.EVIDENCE.load(self.evidence_data)
