"""The forms of the settings. They only collect: what is valid is for the store to say."""

from typing import Any

from django import forms
from django.http import QueryDict

from breaker.engine.names import LONGEST_NAME
from breaker.store import audit, channels, fleets
from breaker.store.accounts.access import Access
from breaker.store.channels import addresses
from breaker.store.models import Fleet, Role, Scope, User
from breaker.store.models.users import NO_ROLE
from dashboard.forms.base import VERBATIM
from dashboard.queries.entries import label_of

ROLES = [
    (Role.VIEWER, "Viewer: reads"),
    (Role.ONCALL, "On call: also stops"),
    (Role.OPERATOR, "Operator: also resumes"),
    (Role.ADMIN, "Admin: also manages"),
]
SCOPES = {
    Scope.READ: "Read trips, meters and the log",
    Scope.STOP: "Stop: kill, pause and acknowledge",
    Scope.RESUME: "Resume: probe, re-authorize and release",
    Scope.ADMIN: "Admin: change policies, agent tokens and channels",
}


class FleetForm(forms.Form):
    fleet = forms.CharField(
        label="Name",
        max_length=fleets.LONGEST_NAME,
        widget=forms.TextInput(VERBATIM),
        help_text="It gets the starter policy.",
    )


class AgentTokenForm(forms.Form):
    name = forms.CharField(label="Where it is used (optional)", required=False, max_length=LONGEST_NAME)
    agent = forms.CharField(
        label="Only for this agent (optional)",
        required=False,
        max_length=LONGEST_NAME,
        widget=forms.TextInput(VERBATIM),
        help_text="A pinned token cannot speak for another agent.",
    )


class PersonalTokenForm(forms.Form):
    name = forms.CharField(label="What it is for", max_length=LONGEST_NAME)
    scopes = forms.MultipleChoiceField(
        label="What it may do",
        initial=[Scope.READ],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )

    fleet = forms.ModelChoiceField(
        Fleet.objects.none(),
        to_field_name="name",
        required=False,
        label="Where",
        empty_label="All your fleets",
    )

    def __init__(self, access: Access, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offered = [(scope, label) for scope, label in SCOPES.items() if scope in access.scopes_anywhere]
        self.fields["fleet"].queryset = access.fleets()  # type: ignore[attr-defined]
        self.fields["scopes"].choices = offered  # type: ignore[attr-defined]


class _PersonFields(forms.Form):
    role = forms.ChoiceField(
        choices=[*ROLES, (NO_ROLE, "None: only fleets that add them")],
        help_text="It holds in every fleet. For one fleet alone, add them as a member on its page.",
    )
    email = forms.EmailField(
        label="Email (optional)", required=False, help_text="Single sign-on knows people by it."
    )


class NewPersonForm(_PersonFields):
    username = forms.CharField(
        widget=forms.TextInput(VERBATIM),
        help_text="The audit log knows people by it, so it never changes.",
    )
    field_order = ["username"]


class PersonForm(_PersonFields):
    active = forms.BooleanField(
        required=False, help_text="Clearing this ends their sessions, link and personal tokens for good."
    )

    def __init__(self, data: QueryDict | None, user: User) -> None:
        super().__init__(data, initial={"role": user.role, "email": user.email, "active": user.is_active})
        for field in self.fields.values():
            field.show_hidden_initial = True

    @property
    def changes(self) -> dict[str, Any]:
        """Only what was edited, so that a page left open cannot give back what was since taken away."""
        return {name: self.cleaned_data[name] for name in self.changed_data}


class ChannelForm(forms.Form):
    url = forms.CharField(
        label="Address",
        max_length=addresses.LONGEST_URL,
        widget=forms.TextInput(VERBATIM),
        help_text="It is stored encrypted, and never shown again.",
    )
    name = forms.CharField(
        label="Name (optional)", max_length=LONGEST_NAME, required=False, help_text="Who or what it reaches."
    )
    events = forms.MultipleChoiceField(
        choices=[(kind, label_of(kind)) for kind in audit.KINDS],
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none ticked, it gets every stop and resume. A pager gets only stops.",
    )
    remind_minutes = forms.IntegerField(
        label="Minutes between reminders",
        min_value=0,
        max_value=channels.LONGEST_REMIND_MINUTES,
        required=False,
        help_text="People hear again of a trip that nobody has acknowledged. "
        f"Empty means {channels.DEFAULT_REMIND_MINUTES}, and 0 never.",
    )
