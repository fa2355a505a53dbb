"""Decisions on one trip or on a group."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django import forms
from django.http import QueryDict

from breaker.engine import clock, quantities
from breaker.engine.commands import Acknowledge, Actor, Reauthorize, StartProbe
from breaker.engine.decisions.colleagues import AlreadyDone
from breaker.engine.errors import Invalid
from breaker.engine.parsing import parse_quantity
from breaker.engine.quantities import Unit
from breaker.store import decisions
from breaker.store.decisions import TripDecision
from breaker.store.models import Fleet, TripRow
from dashboard.forms.base import ReasonForm
from dashboard.queries import offers, requests

VERBS = ("probe", "reauthorize", "acknowledge", "approve")


class GrantField(forms.CharField):
    def __init__(self, rule: str, offer: offers.Offer) -> None:
        super().__init__(
            label=f"Grant on {rule}{', in USD' if offer.unit is Unit.MONEY else ''}",
            required=False,
            initial=quantities.text(offer.suggested) if offer.lacking_room else None,
            help_text=offer.advice,
            widget=forms.TextInput({"inputmode": "decimal", "autocomplete": "off"}),
        )
        self.rule, self.recipients = rule, offer.recipients

    def clean(self, value: Any) -> Decimal | None:
        text = super().clean(value)
        try:
            return parse_quantity(text, "The grant") if text else None
        except Invalid as error:
            raise forms.ValidationError(error.detail) from None


class DecisionForm(ReasonForm):
    """One reason, and a button for each verb. Only the fields that the verb uses are checked."""

    actions = forms.IntegerField(min_value=1, max_value=decisions.MOST_PROBE_ACTIONS)
    minutes = forms.DecimalField(min_value=0, max_value=decisions.LONGEST_PROBE_MINUTES, initial=15)
    false_alarm = forms.BooleanField(required=False, label="This was a false alarm")
    seen = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(
        self, data: QueryDict | None, fleet: Fleet, rule: str, rows: Sequence[TripRow], **initial: Any
    ) -> None:
        """It has a grant for each budget that lacks room, and for the `rule` that tripped."""
        offered = offers.for_trips(fleet, rule, rows)
        seen = max((row.trip.decided_at for row in rows), default=0)
        super().__init__(data, initial={"actions": offers.probe_actions(offered), "seen": seen, **initial})
        self.rows = rows
        for budget, offer in offered.items():
            name = self._grant_name(budget, rule)
            is_optional = budget == rule and not offer.example.budget.per_action
            if offer.lacking_room or is_optional or name in self.data:
                self.fields[name] = GrantField(budget, offer)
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

    def commands(self, by: Actor) -> list[TripDecision]:
        if self.verb == "approve":
            return self._approving(by)
        return [self._command(row.id, by) for row in self.rows]

    def _command(self, trip: str, by: Actor) -> TripDecision:
        data = self.cleaned_data
        common = {"trip": trip, "by": by, "reason": data["reason"]}
        if self.verb == "acknowledge":
            return Acknowledge(**common)
        grant = {
            field.rule: data[name]
            for name, field in self.fields.items()
            if isinstance(field, GrantField) and data[name] is not None and trip in field.recipients
        }
        common |= {"grant": grant or None, "seen": clock.now() if data["seen"] is None else data["seen"]}
        if self.verb == "probe":
            return StartProbe(**common, actions=data["actions"], minutes=data["minutes"])
        return Reauthorize(**common, false_alarm=data["false_alarm"])

    def _approving(self, by: Actor) -> list[TripDecision]:
        """The request that this person saw waiting, on its exact terms."""
        for request in requests.waiting(self.rows):
            if self.approval in map(str, request.made_at.values()):
                asked = request.approval
                common = {"by": by, "reason": self.cleaned_data["reason"], "grant": asked.grant}
                if asked.actions and asked.minutes:
                    common |= {"actions": asked.actions, "minutes": asked.minutes}
                    return [StartProbe(trip=trip, **common) for trip in request.made_at]
                common["false_alarm"] = asked.false_alarm
                return [Reauthorize(trip=trip, **common) for trip in request.made_at]
        if requests.completed(self.rows, self.approval):
            raise AlreadyDone
        raise Invalid("That request has lapsed, changed or been completed. Look again before you decide.")

    def _grant_name(self, budget: str, rule: str) -> str:
        return f"grant-{budget.encode().hex()}"  # a rule's name may not be fit for an id


class GroupForm(DecisionForm):
    """It names its trips, so that none which opens after the page was read is decided unseen."""

    ids = forms.CharField(widget=forms.HiddenInput, max_length=40 * decisions.MOST_TRIPS)
    only_passed = forms.BooleanField(required=False, label="Only those whose probe has passed")

    def commands(self, by: Actor) -> list[TripDecision]:
        if self.verb != "reauthorize" or not self.cleaned_data["only_passed"]:
            return super().commands(by)
        passed = [row for row in self.rows if row.trip.probe and row.trip.probe.verdict == "passed"]
        if not passed:
            raise Invalid("None of them has passed a probe.")
        return [self._command(row.id, by) for row in passed]

    def _grant_name(self, budget: str, rule: str) -> str:
        return "grant" if budget == rule else super()._grant_name(budget, rule)
