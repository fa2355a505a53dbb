"""The Spend page's period and grouping."""

from datetime import date
from typing import Any

from django import forms
from django.http import QueryDict

from breaker.store.spend.periods import DAY, YEARS, Period
from breaker.store.spend.report import parse_grouping
from dashboard.forms.base import refusals_shown_on

GROUPINGS = {"agent": "Agent", "model": "Model", "action": "Action"}


def presets(today: date) -> dict[str, tuple[date, date]]:
    """The first and last day of each ready-made period."""
    month = today.replace(day=1)
    return {
        "Today": (today, today),
        "This week": (today - today.weekday() * DAY, today),
        "This month": (month, today),
        "Last month": ((month - DAY).replace(day=1), month - DAY),
        "Last 30 days": (today - 29 * DAY, today),
    }


class DayField(forms.DateField):
    def __init__(self, label: str) -> None:
        super().__init__(label=label, input_formats=["%Y-%m-%d"], widget=forms.DateInput({"type": "date"}))

    def validate(self, value: date) -> None:
        super().validate(value)
        if value.year not in YEARS:
            raise forms.ValidationError(f"The year must be from {YEARS[0]} to {YEARS[-1]}.")


class SpendForm(forms.Form):
    """Both days are included, as people expect of a date picker."""

    first = DayField("From")
    last = DayField("To")
    by = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, query: QueryDict, today: date) -> None:
        defaults = {"first": today.replace(day=1).isoformat(), "last": today.isoformat(), "by": "agent"}
        super().__init__({name: query.get(name) or default for name, default in defaults.items()})

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if "first" in data and "last" in data and data["last"] < data["first"]:
            self.add_error("last", "The period ends before it starts.")
        with refusals_shown_on(self):
            names = parse_grouping(data.get("by", ""))
            data["by"] = next((one for one in names if one in GROUPINGS or "." in one), "agent")
        return data

    @property
    def period(self) -> Period:
        return Period(self.cleaned_data["first"], self.cleaned_data["last"] + DAY)
