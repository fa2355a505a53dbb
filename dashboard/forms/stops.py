"""Choosing what to kill or pause."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import QueryDict

from breaker.engine.errors import Invalid
from breaker.engine.names import FLEET, clean_subject
from breaker.store.free_text import clean_reason
from breaker.store.models import Fleet
from dashboard.forms.base import VERBATIM

KINDS = {
    "agent": "One agent",
    "run": "One run",
    "action": "One action, such as a tool",
    "target": "One target",
    "labels": "One label, as key:value",
    FLEET: "The whole fleet",
}


class StopForm(forms.Form):
    """A button names its `subject` outright; a person picks a `kind` and types a name."""

    fleet = forms.ChoiceField()
    kind = forms.ChoiceField(label="What", choices=KINDS, required=False)
    name = forms.CharField(
        required=False, widget=forms.TextInput(VERBATIM), help_text="Not needed for the whole fleet."
    )
    reason = forms.Field(label="Reason (optional)", required=False)

    def __init__(
        self, data: QueryDict | None, fleets: Sequence[Fleet], *, all_label: str = "", **options: Any
    ) -> None:
        """With `all_label`, no fleet need be chosen."""
        super().__init__(data, **options)
        choices = [("", all_label)] * bool(all_label) + [(fleet.name, fleet.name) for fleet in fleets]
        self.fields["fleet"] = forms.ChoiceField(choices=choices, required=not all_label)

    def clean_reason(self) -> str:
        """Cut rather than refused: nothing about a reason may delay a stop."""
        return clean_reason(self.cleaned_data["reason"] or "")

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            try:
                self.cleaned_data["subject"] = clean_subject(self._subject(), "The name")
            except Invalid as error:
                self.add_error("name", error.detail)
        return self.cleaned_data

    def _subject(self) -> str:
        kind, name = self.cleaned_data["kind"], self.cleaned_data["name"]
        if not kind:
            return str(self.data.get("subject", FLEET))
        if kind == FLEET:
            return FLEET
        prefix = "labels." if kind == "labels" else f"{kind}:"
        if name.lower().startswith(prefix):  # pasted from a refusal
            name = name[len(prefix) :]
        if kind == "labels" and ":" not in name:
            raise Invalid("Write a label as key:value, such as customer:acme.")
        return f"{prefix}{name}"
