from django.db import models

from breaker.store.models.fleets import Fleet


class FleetDay(models.Model):
    """Something about one day in the fleet's time zone. Only a holder of the fleet's lock writes these."""

    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="+", db_index=False, db_constraint=False)
    day = models.DateField()

    class Meta:
        abstract = True


class DailyCost(FleetDay):
    """Money is two integers, because SQLite has no exact decimal and one integer is too small."""

    key = models.CharField(
        max_length=32, help_text="A digest of the text columns, which are too long to index."
    )
    dollars = models.BigIntegerField()
    nanodollars = models.BigIntegerField(help_text="Added to `dollars`. It may exceed a dollar.")

    class Meta:
        abstract = True


class DailySpend(DailyCost):
    """An action counts in one row with no label, and again in one row for each of its labels."""

    label = models.TextField()
    value = models.TextField(help_text="The label's value.")
    estimated = models.BooleanField()
    actions = models.BigIntegerField()
    tokens = models.BigIntegerField()
    input = models.BigIntegerField()
    cached = models.BigIntegerField()
    output = models.BigIntegerField()

    class Meta:
        abstract = True


class SpendTotal(DailySpend):
    agent = models.TextField()
    model = models.TextField()
    action = models.TextField()

    class Meta:
        db_table = "store_spend"
        constraints = [models.UniqueConstraint(fields=["fleet", "label", "day", "key"], name="spend_key")]
        # Without the digest, a report reads rows in the order of the table, which is three times as fast.
        indexes = [models.Index(fields=["fleet", "label", "day"], name="spend_day")]

    def __str__(self) -> str:
        return f"{self.day} {self.agent}"


class SpendSummary(DailySpend):
    """The totals of all agents, models and actions together, so that most reports read few rows."""

    class Meta:
        db_table = "store_spend_summary"
        constraints = [
            models.UniqueConstraint(fields=["fleet", "label", "day", "key"], name="spend_summary_key")
        ]

    def __str__(self) -> str:
        return f"{self.day} {self.label}:{self.value}"


class SpendValue(FleetDay):
    """An agent, model, action or label value that has rows of its own in a day's totals."""

    name = models.TextField(help_text='"agent", "model", "action", "labels.KEY", or "labels" for the keys.')
    value = models.TextField()

    class Meta:
        db_table = "store_spend_value"
        constraints = [models.UniqueConstraint(fields=["fleet", "day", "name", "value"], name="spend_value")]

    def __str__(self) -> str:
        return f"{self.name}:{self.value}"


class RunCost(DailyCost):
    """Leads from a row of the spend report to its costliest runs. It is deleted with their actions."""

    run = models.TextField()
    agent = models.TextField()
    model = models.TextField()
    action = models.TextField()
    labels = models.TextField(help_text="A line of KEY:VALUE each, between newlines.")

    class Meta:
        db_table = "store_run_cost"
        constraints = [models.UniqueConstraint(fields=["fleet", "day", "run", "key"], name="run_cost_key")]

    def __str__(self) -> str:
        return f"{self.day} {self.run}"


class RefusalTotal(DailyCost):
    """The asks that were refused for one reason, and what they would have cost by their estimates."""

    reason = models.TextField()
    rule = models.TextField()
    asks = models.BigIntegerField()

    class Meta:
        db_table = "store_refusal_total"
        constraints = [models.UniqueConstraint(fields=["fleet", "day", "key"], name="refusal_total_key")]

    def __str__(self) -> str:
        return f"{self.day} {self.reason}"
