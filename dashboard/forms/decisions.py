"""Decisions on one trip or on a group."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, Decimal
from typing import Any

from django import forms
from django.http import QueryDict

from breaker.engine import quantities
from breaker.engine.commands import Acknowledge, Actor, Reauthorize, StartProbe
from breaker.engine.decisions.grants import Shortfall
from breaker.engine.errors import Invalid
from breaker.engine.parsing import parse_quantity
from breaker.engine.quantities import Unit
from breaker.engine.rules.rule import Rule
from breaker.engine.state.trips import Approval
from breaker.store import decisions
from breaker.store.decisions import TripDecision
from breaker.store.free_text import storable
from dashboard.forms.base import ReasonForm

VERBS = ("probe", "reauthorize", "acknowledge", "approve")


class GrantField(forms.CharField):
    def __init__(self, rule: str, unit: Unit, **options: Any) -> None:
        label = f"Grant on {rule}{', in USD' if unit is Unit.MONEY else ''}"
        widget = forms.TextInput({"inputmode": "decimal", "autocomplete": "off"})
        super().__init__(label=label, required=False, widget=widget, **options)
        self.rule = rule

    def clean(self, value: Any) -> Decimal | None:
        text = super().clean(value)
        try:
            return parse_quantity(text, "The grant") if text else None
        except Invalid as error:
            raise forms.ValidationError(error.detail) from None


class DecisionForm(ReasonForm):
    """One reason, and a button for each verb. Only the fields that the verb uses are checked."""

    actions = forms.IntegerField(min_value=1, max_value=decisions.MOST_PROBE_ACTIONS, initial=3)
    minutes = forms.DecimalField(min_value=0, max_value=decisions.LONGEST_PROBE_MINUTES, initial=15)
    false_alarm = forms.BooleanField(required=False, label="This was a false alarm")

    def __init__(self, data: QueryDict | None = None, **options: Any) -> None:
        super().__init__(data, **options)
        self.verb, _, self.approval = self.data.get("verb", "").partition(":")
        if self.verb == "acknowledge":
            self.fields["reason"].required = False

    def clean_minutes(self) -> Decimal:
        try:
            return decisions.clean_minutes(self.cleaned_data["minutes"])
        except Invalid as error:
            raise forms.ValidationError(error.detail.capitalize()) from None

    def clean(self) -> dict[str, Any]:
        unused = [] if self.verb == "probe" else ["actions", "minutes"]
        if self.verb in ("acknowledge", "approve"):
            unused += [field.name for field in self.grants]
        for name in unused:
            self.errors.pop(name, None)
        if self.verb not in VERBS:
            raise forms.ValidationError("Choose whether to probe, re-authorize or acknowledge.")
        return self.cleaned_data

    @property
    def grants(self) -> list[forms.BoundField]:
        return [field for field in self if isinstance(field.field, GrantField)]

    def command(self, trip: str, by: Actor) -> TripDecision:
        data = self.cleaned_data
        common = {"trip": trip, "by": by, "reason": data["reason"]}
        if self.verb == "acknowledge":
            return Acknowledge(**common)
        grant = {
            field.rule: data[name]
            for name, field in self.fields.items()
            if isinstance(field, GrantField) and data[name] is not None
        }
        if self.verb == "probe":
            return StartProbe(**common, grant=grant or None, actions=data["actions"], minutes=data["minutes"])
        return Reauthorize(**common, grant=grant or None, false_alarm=data["false_alarm"])


class TripForm(DecisionForm):
    """With a grant for each budget that lacks room, or that tripped."""

    def __init__(
        self, data: QueryDict | None, shortfalls: Sequence[Shortfall], rule: str, **options: Any
    ) -> None:
        super().__init__(data, **options)
        for one in shortfalls:
            name = f"grant-{one.rule.name.encode().hex()}"  # a rule's name may not be fit for an id
            if one.blocks or one.rule.name == rule or name in self.data:
                self.fields[name] = _grant_field(one)

    def seconding(self, trip: str, by: Actor, pending: Sequence[Approval]) -> TripDecision:
        """The request that this person saw waiting, on its exact terms."""
        seen = next((one for one in pending if str(one.signature.at) == self.approval), None)
        if seen is None:
            raise Invalid("That request has lapsed, changed or been completed. Look again before you decide.")
        common = {"trip": trip, "by": by, "reason": self.cleaned_data["reason"], "grant": seen.grant}
        if seen.actions and seen.minutes:
            return StartProbe(**common, actions=seen.actions, minutes=seen.minutes)
        return Reauthorize(**common, false_alarm=seen.false_alarm)


class GroupForm(DecisionForm):
    """It names its trips, so that none which opens after the page was read is decided unseen."""

    ids = forms.CharField(widget=forms.HiddenInput, max_length=40 * decisions.MOST_TRIPS)
    only_passed = forms.BooleanField(required=False, label="Only those whose probe has passed")

    def __init__(self, data: QueryDict | None, budget: tuple[Rule, Unit] | None, **options: Any) -> None:
        super().__init__(data, **options)
        if budget:
            help_text = "Each of them gets this much more room, for one window."
            self.fields["grant"] = GrantField(budget[0].name, budget[1], help_text=help_text)

    @property
    def trips(self) -> list[str]:
        return list(dict.fromkeys(storable(self["ids"].value() or "").split()))


def _grant_field(shortfall: Shortfall) -> GrantField:
    unit, name = shortfall.budget.unit, shortfall.rule.name
    if not shortfall.blocks:
        return GrantField(name, unit, help_text="Optional: this budget has room again.")
    least = Decimal(shortfall.needed).quantize(Decimal("0.01"), ROUND_CEILING)
    advice = "Add what it should use after that, even in a probe, or it stops again."
    if shortfall.budget.per_action:
        advice = "The grant admits only the call that was refused, once, within an hour."
    help_text = f"It needs at least {unit.show(least)} to take its next step. {advice}"
    return GrantField(name, unit, initial=quantities.text(least), help_text=help_text)
